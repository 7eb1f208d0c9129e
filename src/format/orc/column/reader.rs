//! Reading a column of any type. A stream holds nothing for a NULL or for a NULL parent, so at each level the picks are
//! renumbered among what is stored.

use std::sync::Arc;

use arrow::array::{BooleanArray, BooleanBufferBuilder, NullArray};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind as OrcKind;
use unionscan_kernels::{bits, lanes, recycle};

use super::stripe::Stripe;
use crate::error::{Error, Result};
use crate::format::calendar::Zone;
use crate::format::orc::encoding::byte_rle::{Booleans, ByteRuns};
use crate::format::orc::encoding::decimals::Decimals;
use crate::format::orc::encoding::integers::Integers;
use crate::format::orc::encoding::stream::Stream;
use crate::format::orc::encoding::strings::Strings;
use crate::format::orc::encoding::timestamps::Timestamps;
use crate::format::{Allowance, ColumnReader, Meter, Picks, Target, values};
use crate::runtime::check_cancelled;
use crate::schema::keys::typed_array;
use crate::schema::{FileField, Layout, Nested, Values, slot_bytes};
use crate::storage::OpenFile;

#[derive(Clone)]
pub(crate) struct StripeReader {
    stripe: Arc<Stripe>,
    root: Node,
    ids: Arc<[usize]>,
    next_row: u64,
}

#[derive(Clone)]
struct Node {
    id: usize,
    data_type: DataType,
    present: Option<Booleans>,
    body: Body,
    children: Vec<Node>,
}

#[derive(Clone)]
enum Body {
    /// A column that is known to hold no value.
    Nulls,
    Booleans(Booleans),
    Bytes(ByteRuns),
    Narrow(Integers<i32>),
    Long(Integers<i64>),
    Floats(Stream),
    Strings(Strings),
    Codes(Integers<u32>),
    Decimals(Decimals),
    Timestamps(Box<Timestamps>),
    Struct,
    /// A struct on the way to one field, which stands for it.
    Parent,
    /// A list or a map.
    Lengths(Integers<u32>),
    Union(ByteRuns),
}

impl StripeReader {
    /// `ids` are those of all the columns that `target` takes.
    pub fn new(stripe: Arc<Stripe>, target: &Target, ids: Vec<usize>) -> Result<Self> {
        let field = Node::of_field(&stripe, &target.field)?;
        let root = target
            .parents
            .iter()
            .rfold(field, |child, &id| Node::new(&stripe, id, DataType::Null, Body::Parent, vec![child]));
        Ok(Self { stripe, root, ids: ids.into(), next_row: 0 })
    }

    fn move_to(&mut self, file: &OpenFile, row: u64) -> Result<()> {
        let stride = self.stripe.footer().stride;
        if stride > 0 && row / stride > self.next_row / stride && self.stripe.can_seek(file, &self.ids)? {
            self.root.seek(&self.stripe, file, (row / stride) as usize)?;
            self.next_row = row / stride * stride;
        }
        self.root.skip(&self.stripe, file, row - self.next_row)?;
        self.next_row = row;
        Ok(())
    }
}

impl ColumnReader for StripeReader {
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values> {
        let (before, picks) = picks.trimmed();
        self.move_to(file, start + before as u64)?;
        self.next_row += picks.span() as u64;
        self.root.read(&self.stripe, file, &picks, meter)
    }

    fn duplicate(&self) -> Box<dyn ColumnReader> {
        Box::new(self.clone())
    }
}

impl Node {
    fn new(stripe: &Stripe, id: usize, data_type: DataType, body: Body, children: Vec<Self>) -> Self {
        Self {
            id,
            data_type,
            present: stripe.has_nulls(id).then(|| Booleans::new(stripe.stream(id, StreamKind::Present))),
            body,
            children,
        }
    }

    fn of_field(stripe: &Stripe, field: &FileField) -> Result<Self> {
        use StreamKind::{Data, Length, Secondary};
        let (id, footer) = (field.id, stripe.footer());
        let (column, data_type) = (footer.types.columns[id], field.kind.flat_type().unwrap_or(DataType::Null));
        let body = match column.kind {
            _ if field.kind.is_null() => Body::Nulls,
            OrcKind::Boolean => Body::Booleans(Booleans::new(stripe.stream(id, Data))),
            OrcKind::Byte => Body::Bytes(ByteRuns::new(stripe.stream(id, Data))),
            OrcKind::Int if data_type == DataType::Int64 => Body::Long(stripe.integers(id, Data, true)),
            OrcKind::Short | OrcKind::Int | OrcKind::Date => Body::Narrow(stripe.integers(id, Data, true)),
            OrcKind::Decimal if !stripe.is_plain_decimal(id) => Body::Decimals(Decimals::new(
                stripe.stream(id, Data),
                stripe.integers(id, Secondary, true),
                data_type.clone(),
                column.unbounded,
            )),
            OrcKind::Long | OrcKind::Decimal => Body::Long(stripe.integers(id, Data, true)),
            OrcKind::Float | OrcKind::Double => Body::Floats(stripe.stream(id, Data)),
            OrcKind::String | OrcKind::Varchar | OrcKind::Char | OrcKind::Binary if stripe.has_dictionary(id) => {
                Body::Codes(stripe.integers(id, Data, false))
            }
            OrcKind::String | OrcKind::Varchar | OrcKind::Char | OrcKind::Binary => {
                Body::Strings(stripe.strings(id, Data))
            }
            OrcKind::Timestamp | OrcKind::TimestampInstant => Body::Timestamps(Box::new(Timestamps {
                seconds: stripe.integers(id, Data, true),
                nanos: stripe.integers(id, Secondary, false),
                zone: if column.kind == OrcKind::Timestamp {
                    Zone::named(&stripe.writer_zone, footer.is_by_java())?
                } else {
                    None
                },
                hybrid_calendar: footer.hybrid_calendar,
            })),
            OrcKind::Struct => Body::Struct,
            OrcKind::List | OrcKind::Map => Body::Lengths(stripe.integers(id, Length, false)),
            OrcKind::Union => Body::Union(ByteRuns::new(stripe.stream(id, Data))),
        };
        let children = field.children.iter().map(|child| Self::of_field(stripe, child)).collect::<Result<_>>()?;
        Ok(Self::new(stripe, id, data_type, body, children))
    }

    fn seek(&mut self, stripe: &Stripe, file: &OpenFile, stride: usize) -> Result<()> {
        let positions = &mut stripe.index(file, self.id)?.get(stride).map_or(&[][..], |entry| &entry.positions).iter();
        if let Some(present) = &mut self.present {
            present.seek(positions);
        }
        match &mut self.body {
            Body::Booleans(values) => values.seek(positions),
            Body::Bytes(values) | Body::Union(values) => values.seek(positions),
            Body::Narrow(values) => values.seek(positions),
            Body::Long(values) => values.seek(positions),
            Body::Floats(values) => values.seek(positions),
            Body::Strings(values) => values.seek(positions),
            Body::Codes(values) | Body::Lengths(values) => values.seek(positions),
            Body::Decimals(values) => values.seek(positions),
            Body::Timestamps(values) => values.seek(positions),
            Body::Nulls | Body::Struct | Body::Parent => {}
        }
        self.children.iter_mut().try_for_each(|child| child.seek(stripe, file, stride))
    }

    /// What one more value takes, apart from its text and its own items.
    fn slot_bytes(&self) -> u64 {
        let below = if matches!(self.body, Body::Lengths(_)) { &[][..] } else { &self.children };
        slot_bytes(&self.data_type) as u64 + below.iter().map(Self::slot_bytes).sum::<u64>()
    }

    /// Passes over values a few at a time at every level, so that a long list that is not wanted takes no memory.
    fn skip(&mut self, stripe: &Stripe, file: &OpenFile, mut count: u64) -> Result<()> {
        // These only add to a count, which takes no memory however large it is.
        let is_counted = self.present.is_none()
            && matches!(
                self.body,
                Body::Nulls
                    | Body::Narrow(_)
                    | Body::Long(_)
                    | Body::Codes(_)
                    | Body::Floats(_)
                    | Body::Timestamps(_)
                    | Body::Struct
                    | Body::Parent
            );
        while count > 0 {
            check_cancelled()?;
            let values = count.min(if is_counted { usize::MAX as u64 / 16 } else { 1 << 16 }) as usize;
            count -= values as u64;
            let stored = match &mut self.present {
                Some(present) => bits::count(&present.read(file, values)?),
                None => values,
            };
            let in_each_child = match &mut self.body {
                Body::Struct | Body::Parent => stored as u64,
                Body::Lengths(lengths) => total(&lengths.read(file, stored)?),
                Body::Union(tags) => {
                    let tags = read_tags(tags, file, stored, self.children.len())?;
                    for (member, child) in (0..).zip(&mut self.children) {
                        child.skip(stripe, file, tags.iter().filter(|&&tag| tag == member).count() as u64)?;
                    }
                    continue;
                }
                _ => {
                    let allowance = Allowance::only_limits(stripe.footer().limits);
                    self.read_stored(stripe, file, &Picks::none(stored), &mut allowance.meter()).map(|_| 0)?
                }
            };
            self.children.iter_mut().try_for_each(|child| child.skip(stripe, file, in_each_child))?;
        }
        Ok(())
    }

    fn read(&mut self, stripe: &Stripe, file: &OpenFile, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values> {
        let Some(present) = &mut self.present else { return self.read_stored(stripe, file, picks, meter) };
        let present = present.read(file, picks.span())?;
        self.read_stored(stripe, file, &picks.among(&present), meter)?.spread(Some(&picks.keep_bits(&present)))
    }

    fn read_stored(
        &mut self,
        stripe: &Stripe,
        file: &OpenFile,
        picks: &Picks,
        meter: &mut Meter<'_>,
    ) -> Result<Values> {
        let (data_type, span) = (&self.data_type, picks.span());
        let nested =
            |layout, children| Ok(Values::Nested(Nested { len: picks.count(), nulls: None, layout, children }));
        let read_children = |children: &mut [Self], picks: &Picks, meter: &mut Meter<'_>| {
            children.iter_mut().map(|child| child.read(stripe, file, picks, meter)).collect::<Result<_>>()
        };
        Ok(Values::Plain(match &mut self.body {
            Body::Nulls => Arc::new(NullArray::new(picks.count())),
            Body::Booleans(values) => Arc::new(BooleanArray::new(picks.keep_bits(&values.read(file, span)?), None)),
            Body::Bytes(values) => values::array(data_type, picks.keep(values.read(file, span)?))?,
            Body::Narrow(values) if *data_type == DataType::Date32 => {
                values::dates(recycle::scalars(values.pick(file, picks)?), stripe.footer().hybrid_calendar)?
            }
            Body::Narrow(values) => values::narrowed(recycle::scalars(values.pick(file, picks)?), data_type)?,
            Body::Long(values) if data_type.is_decimal() => {
                values::small_decimals(recycle::scalars(values.pick(file, picks)?), data_type)?
            }
            Body::Long(values) => values::array(data_type, recycle::scalars(values.pick(file, picks)?))?,
            Body::Floats(values) => {
                let bytes = pick_fixed(values, file, picks, slot_bytes(data_type))?;
                typed_array(data_type, bytes, picks.count(), None)?
            }
            Body::Strings(values) => Arc::new(values.pick(file, picks, Some(meter))?),
            Body::Codes(codes) => {
                let codes = codes.pick(file, picks)?;
                return if codes.is_empty() {
                    Ok(Values::none())
                } else {
                    Values::coded(stripe.dictionary(file, self.id)?, codes)
                };
            }
            Body::Decimals(values) => values.pick(file, picks)?,
            Body::Timestamps(values) => values.pick(file, picks)?,
            Body::Parent => return self.children[0].read(stripe, file, picks, meter),
            Body::Struct => return nested(Layout::Struct, read_children(&mut self.children, picks, meter)?),
            Body::Lengths(lengths) => {
                let lengths = lengths.read(file, span)?;
                // The items between the picked ones are decoded too.
                let (count, item_bytes) = (total(&lengths), self.children.iter().map(Self::slot_bytes).sum::<u64>());
                meter.take(count.saturating_mul(item_bytes + 4))?;
                let items = picked_items(&lengths, count as usize, picks);
                return nested(Layout::Lengths(picks.keep(lengths)), read_children(&mut self.children, &items, meter)?);
            }
            Body::Union(tags) => {
                let tags = read_tags(tags, file, span, self.children.len())?;
                let member = |(member, child): (u8, &mut Self)| {
                    let holds = bits::test_each(&tags, |tag| tag == member);
                    child.read(stripe, file, &picks.among(&holds), meter)?.spread(Some(&picks.keep_bits(&holds)))
                };
                let members = (0..).zip(&mut self.children).map(member).collect::<Result<_>>()?;
                return nested(Layout::Union(picks.keep(tags).into_iter().map(|tag| tag as i8).collect()), members);
            }
        }))
    }
}

fn read_tags(tags: &mut ByteRuns, file: &OpenFile, count: usize, members: usize) -> Result<Vec<u8>> {
    let tags = tags.read(file, count)?;
    let are_members = tags.iter().all(|&tag| usize::from(tag) < members);
    if are_members { Ok(tags) } else { Err(Error::corrupt("a union's tag names no member")) }
}

fn total(lengths: &[u32]) -> u64 {
    lengths.iter().map(|&length| u64::from(length)).sum()
}

/// The items of the picked lists, among the `total` of all.
fn picked_items(lengths: &[u32], total: usize, picks: &Picks) -> Picks {
    match picks.count() {
        0 => Picks::none(total),
        count if count == picks.span() => Picks::all(total),
        _ => {
            let mut mask = BooleanBufferBuilder::new(total);
            lengths
                .iter()
                .enumerate()
                .for_each(|(list, &length)| mask.append_n(length as usize, picks.is_picked(list)));
            Picks::from_mask(mask.build())
        }
    }
}

fn pick_fixed(stream: &mut Stream, file: &OpenFile, picks: &Picks, width: usize) -> Result<Buffer> {
    let mut out = Vec::new();
    // So few that whole chunks may stay compressed.
    if let Some(positions) = picks.positions_if_rarer_than(1024) {
        let mut passed = 0;
        for &position in positions {
            stream.skip((position as usize - passed) * width);
            out.extend_from_slice(&stream.take(file, width)?);
            passed = position as usize + 1;
        }
        stream.skip((picks.span() - passed) * width);
        return Ok(out.into());
    }
    // A chunk at a time, as joining them first would copy each once more.
    let mut done = 0;
    while done < picks.span() {
        stream.fill(file, width)?;
        let count = (stream.available().len() / width).min(picks.span() - done);
        let room = picks.count().min(1 << 20) * width;
        recycle::reserve(&mut out, if done == 0 { room + lanes::VECTOR_BYTES } else { 0 });
        picks.slice(done, count).append_fixed(&stream.take(file, count * width)?, width, &mut out);
        done += count;
    }
    Ok(recycle::buffer(out))
}
