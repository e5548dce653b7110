//! CLBlast.
