//! Messages as bytes. The library cannot link serde, and both sides come from one build, so nothing is described.

use std::io::{self, Read, Write};

/// What can be sent.
pub trait Wire: Sized {
    fn put(&self, bytes: &mut Vec<u8>);
    /// Reads one from the start of `bytes`, and moves on behind it.
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn put(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (own, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_ne_bytes(*own))
            }
        }
    )*};
}
numbers!(u8, i32, u32, u64, usize);

impl Wire for bool {
    fn put(&self, bytes: &mut Vec<u8>) {
        u8::from(*self).put(bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(u8::take(bytes)? != 0)
    }
}

fn put_all(items: &[impl Wire], bytes: &mut Vec<u8>) {
    items.len().put(bytes);
    items.iter().for_each(|item| item.put(bytes));
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_all(self, bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_all(self.as_slice(), bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Vec::take(bytes)?.pop())
    }
}

impl Wire for String {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_all(self.as_bytes(), bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::take(bytes)?).ok()
    }
}

/// Defines structs and enums with named fields, and makes them [`Wire`].
macro_rules! messages {
    () => {};
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$of_field:meta])* pub $field:ident: $type:ty,)* } $($rest:tt)*) => {
        $(#[$about])*
        pub struct $name { $($(#[$of_field])* pub $field: $type,)* }

        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$field.put(bytes);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?,)* })
            }
        }
        messages!($($rest)*);
    };
    (
        $(#[$about:meta])*
        pub enum $name:ident { $($(#[$of_variant:meta])* $variant:ident $({ $($field:ident: $type:ty),* })?,)* }
        $($rest:tt)*
    ) => {
        $(#[$about])*
        pub enum $name { $($(#[$of_variant])* $variant $({ $($field: $type),* })?,)* }

        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        String::from(stringify!($variant)).put(bytes);
                        $($($field.put(bytes);)*)?
                    })*
                }
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                match String::take(bytes)?.as_str() {
                    $(stringify!($variant) => Some(Self::$variant $({ $($field: Wire::take(bytes)?),* })?),)*
                    _ => None,
                }
            }
        }
        messages!($($rest)*);
    };
}
pub(super) use messages;

/// Writes a message behind its length.
pub fn send(mut to: impl Write, message: &impl Wire) -> io::Result<()> {
    let mut body = Vec::new();
    message.put(&mut body);
    to.write_all(&body.len().to_ne_bytes())?;
    to.write_all(&body)
}

/// Reads what [`send`] wrote.
pub fn receive<T: Wire>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<u64>()];
    from.read_exact(&mut length)?;
    let mut body = Vec::new();
    from.take(u64::from_ne_bytes(length)).read_to_end(&mut body)?;
    T::take(&mut &body[..]).ok_or_else(|| io::Error::other("a message is cut short"))
}
