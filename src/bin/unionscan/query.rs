//! Turns arguments into the library's options and scans.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use unionscan::{Filter, Index, Keyring, Limits, Options, Scan, col};

use crate::args::{FileArgs, FilterArgs, IndexArgs, KeyArgs, LimitArgs, PathArgs, QueryArgs, RowArgs, VerifyArgs};
use crate::columns::names;
use crate::failure::{Failure, Outcome};
use crate::listed;
use crate::terminal::clip;
use crate::values::Sample;

pub fn filtered(args: &FilterArgs, files: &FileArgs) -> Outcome<Scan> {
    let limits = limits(&files.limits);
    let mut filters = args.filters.iter().map(|text| filter(text, &limits)).collect::<Outcome<Vec<_>>>()?;
    for (column, file) in &args.where_in {
        filters.push(col(column).is_in([listed::values(column, file, &options_to_reach(files)?)?]));
    }
    Ok(filters.into_iter().fold(unfiltered(files)?, Scan::filter))
}

pub fn unfiltered(files: &FileArgs) -> Outcome<Scan> {
    Ok(Scan::with_options(paths(&files.paths)?, options(files)?))
}

pub fn scan(query: &QueryArgs, files: &FileArgs) -> Outcome<Scan> {
    let scan = filtered(&query.filter, files)?.pushdown(!query.no_pushdown).exclude(names(&query.exclude));
    Ok(if query.select.is_empty() { scan } else { scan.select(names(&query.select)) })
}

pub fn some_rows(scan: Scan, rows: &RowArgs) -> Outcome<Scan> {
    let scan = match rows.sample {
        Some(Sample::Rows(rows)) => scan.sample(rows),
        Some(Sample::Share(share)) => scan.sample_share(share),
        None => scan,
    };
    let scan = rows.seed.into_iter().fold(scan, Scan::seed);
    let scan = if rows.order_by.is_empty() { scan } else { scan.order_by(rows.order_by.join(", ")) };
    let scan = rows.take.as_deref().map(positions).transpose()?.into_iter().fold(scan, Scan::take);
    Ok(rows.limit.into_iter().fold(scan.offset(rows.offset.unwrap_or(0)), Scan::limit))
}

fn positions(argument: &str) -> Outcome<Vec<u64>> {
    let text = text_or_file(argument, "--take")?;
    let position = |word: &str| {
        let named = argument.strip_prefix('@').map(|file| format!(" in {file}")).unwrap_or_default();
        let cause = || format!("--take needs whole numbers from 0, and `{}`{named} is none", clip(word, 40));
        word.parse().map_err(|_| Failure::WrongCall(cause()))
    };
    text.split(|own: char| own == ',' || own.is_whitespace()).filter(|word| !word.is_empty()).map(position).collect()
}

/// `@FILE` stands for that file's text.
fn text_or_file(argument: &str, option: &str) -> Outcome<String> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.to_owned()), |file| read_text(Path::new(file), option))
}

/// The files that options name, which are inputs as much as the data is.
pub fn option_files<'a>(
    query: &'a FilterArgs,
    take: &'a Option<String>,
    files: &'a FileArgs,
) -> impl Iterator<Item = &'a Path> {
    let filters = query.filters.iter().chain(take).filter_map(|text| text.strip_prefix('@')).map(Path::new);
    let lists = query.where_in.iter().map(|(_, file)| file.as_path());
    let table_files = files.paths.paths.iter().map(PathBuf::as_path);
    let others = [&files.paths.files_from, &files.schema_from, &files.keys.key_file].map(Option::as_deref);
    filters.chain(lists).chain(table_files).chain(others.into_iter().flatten())
}

fn filter(argument: &str, limits: &Limits) -> Outcome<Filter> {
    let sql = text_or_file(argument, "--where")?;
    Filter::parse_with(&sql, &[], limits).map_err(|error| Failure::WrongCall(error.to_string()))
}

pub fn paths(files: &PathArgs) -> Outcome<Vec<PathBuf>> {
    let mut paths = files.paths.clone();
    if let Some(file) = &files.files_from {
        let list = read_text(file, "--files-from")?;
        // A path cannot hold NUL, so a list that does comes from `find -print0`.
        let listed: Vec<&str> =
            if list.contains('\0') { list.split('\0').collect() } else { list.lines().map(path_on_line).collect() };
        paths.extend(listed.into_iter().filter(|path| !path.trim().is_empty()).map(PathBuf::from));
        if paths.is_empty() && !files.allow_empty {
            return Err(Failure::Failed(format!("--files-from {} lists no files", file.display())));
        }
    }
    Ok(paths)
}

/// The spaces around a path are a part of it only if such a file exists.
fn path_on_line(line: &str) -> &str {
    if line.trim() == line || Path::new(line).exists() { line } else { line.trim() }
}

pub fn read_text(file: &Path, option: &str) -> Outcome<String> {
    let mut text = String::new();
    let read = match file == "-" {
        true => io::stdin().read_to_string(&mut text),
        false => fs::File::open(file).and_then(|mut file| file.read_to_string(&mut text)),
    };
    read.map_err(|error| Failure::WrongCall(format!("cannot read {} for {option}: {error}", file.display())))?;
    // Some editors start a file with a byte order mark.
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn reading_options(raw_files: bool, keys: &KeyArgs, args: &LimitArgs) -> Outcome<Options> {
    let keyring =
        keys.read.get_or_init(|| keys.key_file.as_ref().map_or_else(|| Ok(Keyring::new()), Keyring::from_file));
    let options = Options::new().raw_files(raw_files).keys(keyring.clone()?).limits(limits(args));
    let options = args.threads.into_iter().map(usize::from).fold(options, Options::threads);
    Ok(args.memory_limit.into_iter().fold(options, Options::memory_limit))
}

fn among(options: Options, paths: &PathArgs) -> Options {
    paths.exclude_files.iter().fold(options.allow_empty(paths.allow_empty), Options::exclude_files)
}

pub fn verify_options(args: &VerifyArgs) -> Outcome<Options> {
    let options = among(reading_options(args.paths.raw_files, &args.keys, &args.limits)?, &args.paths);
    #[cfg(feature = "cloud")]
    let options = with_store(options, &args.store)?;
    Ok(options)
}

pub fn index(args: &IndexArgs) -> Outcome<Index> {
    let options = args.index.iter().fold(reading_options(args.raw_files, &args.keys, &args.limits)?, Options::index);
    #[cfg(feature = "cloud")]
    let options = with_store(options, &args.store)?;
    Ok(args.column.iter().fold(Index::with_options(&args.path, options), Index::column))
}

/// Those that do not shape the table.
fn options_to_reach(files: &FileArgs) -> Outcome<Options> {
    let options =
        reading_options(files.paths.raw_files, &files.keys, &files.limits)?.case_sensitive(files.case_sensitive);
    let options = options.use_index(!files.no_index);
    #[cfg(feature = "cloud")]
    let options = with_store(options, &files.store)?;
    Ok(options)
}

pub fn options(files: &FileArgs) -> Outcome<Options> {
    let mut options = among(options_to_reach(files)?, &files.paths).partitions(!files.no_partitions);
    options = files.cast.iter().fold(options, |options, (name, data_type)| options.cast(name, data_type.clone()));
    options = files.try_cast.iter().fold(options, |options, (name, to)| options.try_cast(name, to.clone()));
    options = files.rename.iter().fold(options, |options, (old, new)| options.rename(old, new));
    options = files.defaults.iter().fold(options, |options, (name, value)| options.default_value(name, value));
    options = files.match_by.into_iter().fold(options, Options::match_by);
    options = files.path_pattern.iter().fold(options, Options::path_pattern);
    options = files.modified_after.into_iter().fold(options, Options::modified_after);
    options = files.modified_before.into_iter().fold(options, Options::modified_before);
    options = files.schema_from.iter().fold(options, Options::schema_from);
    options = files.with_filename.iter().fold(options, Options::with_filename);
    options = files.with_row_number.iter().fold(options, Options::with_row_number);
    options = files.index.iter().fold(options, Options::index);
    Ok(options.skip_corrupt(files.skip_corrupt).trust_index(files.trust_index))
}

#[cfg(feature = "cloud")]
fn with_store(mut options: Options, store: &crate::args::StoreArgs) -> Outcome<Options> {
    for setting in &store.storage_option {
        let malformed = || Failure::WrongCall("--storage-option takes KEY=VALUE, as in region=eu-west-1".into());
        let (key, value) = setting.split_once('=').ok_or_else(malformed)?;
        options = options.storage_option(key, value);
    }
    Ok(store.max_requests.into_iter().map(usize::from).fold(options.anonymous(store.anonymous), Options::max_requests))
}

fn limits(args: &LimitArgs) -> Limits {
    let limits = args.max_footer_size.into_iter().fold(Limits::new(), Limits::max_footer_size);
    let limits = args.max_page_size.into_iter().fold(limits, Limits::max_page_size);
    let limits = args.max_schema_depth.into_iter().fold(limits, Limits::max_schema_depth);
    args.max_filter_depth.into_iter().fold(limits, Limits::max_filter_depth)
}
