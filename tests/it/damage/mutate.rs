//! The ways in which bytes go wrong.

use fastrand::Rng;

use crate::support::thrift::{Parquet, Thrift, read_varint, write_varint};

/// A number that a careless reader would trust: huge, negative, or nearly right.
fn odd_number(rng: &mut Rng, right: i64) -> i64 {
    match rng.u8(..6) {
        0 => rng.choice([0, -1, i32::MAX.into(), i32::MIN.into(), u32::MAX.into(), i64::MAX, i64::MIN]).unwrap(),
        1 => (1 << rng.u8(..63)) - rng.i64(0..2),
        2 => right.wrapping_neg(),
        3 => rng.i64(0..20),
        4 => right.wrapping_mul(rng.i64(2..5)),
        _ => right.wrapping_add(rng.i64(-8..=8)),
    }
}

/// Changes bytes anywhere, and more often near the end, where a file's metadata is.
pub fn bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.choice([1, 1, 1, 2, 8]).unwrap() {
        let len = bytes.len();
        if len == 0 {
            return;
        }
        let at = if rng.u8(..4) == 0 { len - 1 - rng.usize(..len.min(600)) } else { rng.usize(..len) };
        let mut written = Vec::new();
        match rng.u8(..32) {
            0 => bytes.truncate(at),
            1 => _ = bytes.remove(at),
            2 => bytes.insert(at, rng.u8(..)),
            3..=5 => written = vec![rng.choice([0, 0x7f, 0x80, 0xff]).unwrap(); rng.usize(1..12)],
            6..=8 => written = (odd_number(rng, 8) as i32).to_le_bytes().into(),
            9..=12 => write_varint(odd_number(rng, bytes[at].into()) as u64, &mut written),
            13 | 14 => written = bytes[rng.usize(..len)..].iter().take(rng.usize(1..40)).copied().collect(),
            15..=20 => bytes[at] = rng.u8(..),
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
        bytes.iter_mut().skip(at).zip(written).for_each(|(byte, new)| *byte = new);
    }
}

/// Changes one value of a Thrift message, which stays well formed.
fn thrift(rng: &mut Rng, node: &mut Thrift) {
    fn size(node: &Thrift) -> usize {
        match node {
            Thrift::List(_, items) => 1 + items.len().min(3) * items.first().map_or(0, size),
            Thrift::Struct(fields) => 1 + fields.iter().map(|(_, value)| size(value)).sum::<usize>(),
            _ => 1,
        }
    }
    match node {
        Thrift::Boolean(value) => *value = !*value,
        Thrift::Byte(value) => *value = rng.u8(..),
        Thrift::Integer(_, value) => *value = odd_number(rng, *value),
        Thrift::Bytes(value) if rng.bool() => value.resize(rng.usize(..40), rng.u8(..)),
        Thrift::Bytes(value) => bytes(rng, value),
        Thrift::List(_, items) if !items.is_empty() => match (rng.usize(..items.len()), rng.u8(..30)) {
            (index, 0) => _ = items.remove(index),
            (index, 1) => items.push(items[index].clone()),
            (index, 2) => items.swap(0, index),
            (index, _) => thrift(rng, &mut items[index]),
        },
        Thrift::Struct(fields) if !fields.is_empty() => {
            let weighted: Vec<_> = (0..fields.len()).flat_map(|index| vec![index; size(&fields[index].1)]).collect();
            match (rng.choice(weighted).unwrap(), rng.u8(..40)) {
                (index, 0) => _ = fields.remove(index),
                (index, 1) => fields[index].0 = rng.i16(0..16),
                (index, 2) => fields[index].1 = Thrift::long(odd_number(rng, 1)),
                (index, _) => thrift(rng, &mut fields[index].1),
            }
        }
        _ => {}
    }
}

/// Changes a value in the footer, in a page index, or in the header of a chunk's first page.
pub fn parquet(rng: &mut Rng, mut file: Parquet) -> Vec<u8> {
    let len = |list: &Thrift| if let Thrift::List(_, items) = list { items.len() as i16 } else { 0 };
    let (row_groups, leaves) = (len(file.footer.at(&[4])), len(file.footer.at(&[4, 0, 1])));
    let chunk = [4, rng.i16(0..row_groups), 1, rng.i16(0..leaves)];
    let has = |node: &Thrift, id| matches!(node, Thrift::Struct(fields) if fields.iter().any(|field| field.0 == id));
    match rng.i16(0..8) {
        field @ (4 | 6) if has(file.footer.at(&chunk), field) => {
            file.change_index(&chunk, field, |index| thrift(rng, index))
        }
        0 | 1 => {
            let metadata = file.footer.at(&chunk).at(&[3]);
            let start = metadata.at(&[if has(metadata, 11) && rng.bool() { 11 } else { 9 }]).integer() as usize;
            let (mut rest, mut written) = (&file.body[start..], Vec::new());
            let mut header = Thrift::read_struct(&mut rest);
            // Without its checksum, the page's own bytes are believed too.
            header.set(4, None);
            thrift(rng, &mut header);
            header.write(&mut written);
            let end = file.body.len() - rest.len();
            file.body.splice(start..end, written);
            // Only a walk from the chunk's start finds pages that have moved.
            file.footer.at(&chunk).set(4, None);
        }
        _ => (0..rng.u8(1..4)).for_each(|_| thrift(rng, &mut file.footer)),
    }
    file.to_bytes()
}

/// Each field of a Protocol Buffers message: its key, and its number or its bytes.
fn fields_of(mut message: &[u8]) -> Option<Vec<(u64, u64, Vec<u8>)>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let key = read_varint(&mut message).filter(|key| *key >= 8)?;
        let number = if key & 7 == 1 { 8 } else { read_varint(&mut message).filter(|_| key & 5 == 0)? };
        fields.push((key, number, message.split_off(..if key & 7 == 0 { 0 } else { number as usize })?.to_vec()));
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

/// Changes one value of a Protocol Buffers message. Bytes that are no message are taken for packed numbers.
pub fn protobuf(rng: &mut Rng, message: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let Some(mut fields) = fields_of(message) else {
        let mut rest = message;
        for number in std::iter::from_fn(|| read_varint(&mut rest)) {
            write_varint(if rng.u8(..3) == 0 { odd_number(rng, number as i64) as u64 } else { number }, &mut out);
        }
        return out;
    };
    match (rng.usize(..fields.len()), rng.u8(..16)) {
        (index, 0) => _ = fields.remove(index),
        (index, 1) => fields.push(fields[index].clone()),
        (index, _) => {
            let (_, number, bytes) = &mut fields[index];
            (*number, *bytes) = (odd_number(rng, *number as i64) as u64, protobuf(rng, bytes));
        }
    }
    for (key, number, mut bytes) in fields {
        write_varint(key, &mut out);
        match key & 7 {
            0 => write_varint(number, &mut out),
            1 => bytes.resize(8, 0xff),
            _ => write_varint(bytes.len() as u64, &mut out),
        }
        out.extend(bytes);
    }
    out
}

const WORDS: &str = "( ) (( , . ' \" ` - + -- /* ; ? $1 = <> <= NOT AND OR IN IS NULL TRUE LIKE ILIKE ESCAPE BETWEEN \
    DISTINCT FROM DATE TIME TIMESTAMP X' 1e999999999999999999999 1e-400 0.0 99999999999999999999999999999999999999999 \
    999999999999 : % _ \\ é 日 \u{0} \u{202e} 'NaN' '' i t d s p.x l flag";

/// Drops, repeats and adds characters and words.
pub fn text(rng: &mut Rng, text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..rng.u8(1..4) {
        let start = rng.usize(..=characters.len());
        let range = start..characters.len().min(start + rng.choice([0, 0, 1, 1, 3, 10]).unwrap());
        let word = rng.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap();
        let new: String = match rng.u8(..6) {
            0 => String::new(),
            1 => characters[range.clone()].repeat(rng.choice([2, 2, 30, 300]).unwrap()).into_iter().collect(),
            2 => rng.digit(10).into(),
            3 => word.into(),
            _ => format!(" {word} "),
        };
        characters.splice(range, new.chars());
    }
    characters.into_iter().collect()
}
