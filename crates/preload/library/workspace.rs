//! The memory that one stream's stacks pass through. The stream's order keeps each stack apart from the next.

use crate::call::HostEntry;
use crate::driver::{Address, Buffer, Event, Pinned, Result, Stream};
use crate::kernels::{GROUPING_CHUNK, Grouping, MIXED_WIDTH, Stack};
use crate::mixed::{self, Packed};

/// The mixed stacks that a thread can be ahead of the GPU. One is filled while the other is copied.
const STAGES: usize = 2;

/// For so many integers, and at least for a mixed stack of the usual size, so that it need not grow.
fn capacity_for(integers: usize) -> usize {
    integers.max(MIXED_WIDTH * GROUPING_CHUNK).next_power_of_two()
}

/// Room on the device, which grows.
#[derive(Default)]
struct Room(Option<Buffer>);

impl Room {
    fn of(&mut self, integers: usize, stream: Stream) -> Result<Address> {
        match &self.0 {
            Some(buffer) if buffer.bytes >= integers * size_of::<i32>() => return Ok(buffer.address),
            Some(_) => stream.wait()?,
            None => {}
        }
        Ok(self.0.insert(Buffer::new(capacity_for(integers) * size_of::<i32>())?).address)
    }
}

/// Room on the host for a mixed stack on its way.
struct Stage {
    memory: Pinned,
    copied: Event,
}

impl Stage {
    /// The one in this place, once it is free and has room for so many integers.
    fn ready(place: &mut Option<Self>, integers: usize) -> Result<&mut Self> {
        if let Some(stage) = place {
            stage.copied.wait()?;
        }
        let stage = match place.take() {
            Some(mut stage) => {
                if stage.memory.integers().len() < integers {
                    stage.memory = Pinned::new(capacity_for(integers))?;
                }
                stage
            }
            None => Self { memory: Pinned::new(capacity_for(integers))?, copied: Event::new()? },
        };
        Ok(place.insert(stage))
    }
}

/// Each part is allocated when it is first needed.
#[derive(Default)]
pub struct Workspace {
    grouped: Room,
    uploaded: Room,
    /// The next to be used comes first.
    stages: [Option<Stage>; STAGES],
}

impl Workspace {
    /// Queues a grouped copy of a stack, which lasts until the next.
    ///
    /// # Safety
    /// The stack is on the device once the stream gets there.
    pub unsafe fn group(&mut self, stream: Stream, grouping: Grouping, stack: Stack) -> Result<Stack> {
        let to = self.grouped.of(stack.integers(), stream)?;
        // SAFETY: the caller's, and there is room.
        unsafe { grouping.launch(stream, stack, to) }
    }

    /// Queues a copy of a mixed stack to the device, which lasts until the next. `None` if a side is too long.
    pub fn upload(
        &mut self,
        stream: Stream,
        entries: &[HostEntry],
        max_side: u32,
    ) -> Result<Option<(Address, Packed)>> {
        self.stages.rotate_left(1);
        let stage = Stage::ready(&mut self.stages[0], MIXED_WIDTH * entries.len())?;
        let integers = stage.memory.integers();
        let Some(packed) = mixed::pack(entries, max_side, integers) else { return Ok(None) };
        let integers = &integers[..MIXED_WIDTH * packed.size];
        let to = self.uploaded.of(integers.len(), stream)?;
        // SAFETY: there is room, and the stage is not written again before its event.
        unsafe { stream.upload(integers, to) }?;
        stage.copied.record(stream)?;
        Ok(Some((to, packed)))
    }
}
