//! What every output format does.

use std::io;

use unionscan::arrow::array::RecordBatch;

/// The stack that a thread needs to write the deepest schema that the limits allow.
pub const STACK_BYTES: usize = 64 << 20;

pub trait Sink {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()>;
    /// Writes the rows that it has been given, where its format allows that before the end.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
    fn finish(&mut self) -> io::Result<()>;
}
