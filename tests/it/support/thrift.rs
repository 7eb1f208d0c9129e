//! Thrift's compact protocol as a tree, to rewrite a Parquet footer into what no sound writer would give.

#[derive(Clone, Debug, PartialEq)]
pub enum Thrift {
    Boolean(bool),
    Byte(u8),
    /// With its type's code.
    Integer(u8, i64),
    Bytes(Vec<u8>),
    /// With its items' type.
    List(u8, Vec<Thrift>),
    Struct(Vec<(i16, Thrift)>),
}

pub fn read_varint(input: &mut &[u8]) -> Option<u64> {
    let len = input.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(input.split_off(..len)?.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

pub fn write_varint(value: impl Into<u128>, out: &mut Vec<u8>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn zigzag(value: impl Into<i128>) -> u128 {
    let value = value.into();
    (value << 1 ^ value >> 127) as u128
}

fn read_signed(input: &mut &[u8]) -> i64 {
    let value = read_varint(input).unwrap();
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

impl Thrift {
    pub fn long(value: i64) -> Self {
        Self::Integer(6, value)
    }

    pub fn read_struct(input: &mut &[u8]) -> Self {
        Self::read(12, input)
    }

    fn read(code: u8, input: &mut &[u8]) -> Self {
        let byte = |input: &mut &[u8]| *input.split_off_first().unwrap();
        match code {
            1 | 2 => Self::Boolean(byte(input) == 1),
            3 => Self::Byte(byte(input)),
            4..=6 => Self::Integer(code, read_signed(input)),
            8 => {
                let len = read_varint(input).unwrap() as usize;
                Self::Bytes(input.split_off(..len).unwrap().to_vec())
            }
            9 => {
                let header = byte(input);
                let len = if header >> 4 == 15 { read_varint(input).unwrap() } else { (header >> 4).into() };
                Self::List(header & 15, (0..len).map(|_| Self::read(header & 15, input)).collect())
            }
            12 => {
                let (mut fields, mut id) = (Vec::new(), 0);
                while let header @ 1.. = byte(input) {
                    id = if header >> 4 == 0 { read_signed(input) as i16 } else { id + i16::from(header >> 4) };
                    let code = header & 15;
                    fields.push((id, if code <= 2 { Self::Boolean(code == 1) } else { Self::read(code, input) }));
                }
                Self::Struct(fields)
            }
            _ => panic!("no test file has the Thrift type {code}"),
        }
    }

    fn code(&self) -> u8 {
        match self {
            Self::Boolean(value) => 2 - u8::from(*value),
            Self::Byte(_) => 3,
            Self::Integer(code, _) => *code,
            Self::Bytes(_) => 8,
            Self::List(..) => 9,
            Self::Struct(_) => 12,
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Boolean(_) => out.push(self.code()),
            Self::Byte(value) => out.push(*value),
            Self::Integer(_, value) => write_varint(zigzag(*value), out),
            Self::Bytes(bytes) => {
                write_varint(bytes.len() as u64, out);
                out.extend(bytes);
            }
            Self::List(code, items) => {
                out.push(0xf0 | code);
                write_varint(items.len() as u64, out);
                items.iter().for_each(|item| item.write(out));
            }
            Self::Struct(fields) => {
                let mut previous = 0;
                for (id, value) in fields {
                    if let step @ 1..16 = id - std::mem::replace(&mut previous, *id) {
                        out.push((step as u8) << 4 | value.code());
                    } else {
                        out.push(value.code());
                        write_varint(zigzag(*id), out);
                    }
                    if !matches!(value, Self::Boolean(_)) {
                        value.write(out);
                    }
                }
                out.push(0);
            }
        }
    }

    /// Follows field ids through structs and positions through lists.
    #[track_caller]
    pub fn at(&mut self, path: &[i16]) -> &mut Self {
        path.iter().fold(self, |node, &step| match node {
            Self::List(_, items) => &mut items[step as usize],
            Self::Struct(fields) => &mut fields.iter_mut().find(|(id, _)| *id == step).expect("the field is there").1,
            other => panic!("{other:?} has no part {step}"),
        })
    }

    /// Replaces, adds or removes a struct's field.
    pub fn set(&mut self, id: i16, value: impl Into<Option<Self>>) {
        let Self::Struct(fields) = self else { panic!("{self:?} is not a struct") };
        fields.retain(|(own, _)| *own != id);
        fields.extend(value.into().map(|value| (id, value)));
        fields.sort_by_key(|(id, _)| *id);
    }

    pub fn integer(&self) -> i64 {
        if let Self::Integer(_, value) = self { *value } else { panic!("{self:?} is not an integer") }
    }
}

/// A Parquet file, apart at its footer.
#[derive(Clone)]
pub struct Parquet {
    pub body: Vec<u8>,
    pub footer: Thrift,
}

impl Parquet {
    pub fn parse(file: &[u8]) -> Self {
        let (rest, trailer) = file.split_at(file.len() - 8);
        let (body, mut footer) =
            rest.split_at(rest.len() - u32::from_le_bytes(*trailer.first_chunk().unwrap()) as usize);
        Self { body: body.to_vec(), footer: Thrift::read_struct(&mut footer) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = self.body.clone();
        self.footer.write(&mut file);
        file.extend(((file.len() - self.body.len()) as u32).to_le_bytes());
        file.extend(b"PAR1");
        file
    }

    /// The `ColumnChunk` of the first row group's first leaf.
    pub fn chunk(&mut self) -> &mut Thrift {
        self.footer.at(&[4, 0, 1, 0])
    }

    /// Rewrites the index whose offset is this field of `chunk`, and whose length is the next.
    pub fn change_index(&mut self, chunk: &[i16], field: i16, change: impl FnOnce(&mut Thrift)) {
        let (chunk, start) = (self.footer.at(chunk), self.body.len());
        let mut index = Thrift::read_struct(&mut &self.body[chunk.at(&[field]).integer() as usize..]);
        change(&mut index);
        index.write(&mut self.body);
        chunk.set(field, Thrift::long(start as i64));
        chunk.set(field + 1, Thrift::Integer(5, (self.body.len() - start) as i64));
    }
}
