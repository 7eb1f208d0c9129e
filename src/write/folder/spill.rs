//! Rows that wait on disk until their partitions have their turn.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;

use crate::runtime::lock;
use crate::write::ipc;

/// A file without a name, of Arrow streams with one batch each. All is put in before any is taken out.
pub struct Spill(Mutex<File>);

impl Spill {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self(Mutex::new(tempfile::tempfile_in(folder)?)))
    }

    /// Returns where it starts.
    pub fn put(&self, batch: &RecordBatch) -> io::Result<u64> {
        let mut bytes = Vec::new();
        let mut stream = ipc::stream(batch.schema_ref(), Box::new(&mut bytes))?;
        stream.write(batch)?;
        stream.finish()?;
        drop(stream);
        let mut file = lock(&self.0);
        let start = file.stream_position()?;
        file.write_all(&bytes).map(|()| start)
    }

    /// The batch, and about the bytes that it takes.
    pub fn take(&self, start: u64) -> io::Result<(RecordBatch, usize)> {
        let mut file = lock(&self.0);
        file.seek(SeekFrom::Start(start))?;
        let mut stream = StreamReader::try_new(BufReader::new(&*file), None).map_err(ipc::cause)?;
        let batch = stream.next().ok_or(io::ErrorKind::UnexpectedEof)?.map_err(ipc::cause)?;
        Ok((batch, (stream.get_mut().stream_position()? - start) as usize))
    }
}
