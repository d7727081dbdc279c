//! Edits to one table of a TOML file that splice its text. Writing the file anew would regroup its
//! dotted keys, and could put a table between another tool's marker comments.

use std::ops::Range;

use toml_edit::{Array, Document, Item, TableLike, Value};

use super::line_end;

type Edited = Result<(), String>;

pub(crate) struct Toml(Document<String>);

impl Toml {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        Document::parse(text.to_owned()).map(Self).map_err(|why| format!("it is not TOML: {why}"))
    }

    pub(crate) fn into_text(self) -> String {
        self.0.raw().to_owned()
    }

    pub(crate) fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.0.as_item(), |item, key| item.get(key))
    }

    /// Sets a string or a list of strings. A new table goes at the very end of the file.
    pub(crate) fn set(&mut self, table: [&str; 2], key: &str, value: Value) -> Edited {
        self.make_table(table)?;
        let path = [table[0], table[1], key];
        let is_set = |toml: &Self| {
            toml.get(&path)
                .and_then(Item::as_value)
                .is_some_and(|it| strings(it) == strings(&value))
        };
        match self.get(&path).and_then(Item::span) {
            _ if is_set(self) => return Ok(()),
            Some(at) => self.splice(at, &value.to_string())?,
            None => self.add_member(&table, &format!("{key} = {value}"))?,
        }
        is_set(self).then_some(()).ok_or_else(|| unusual(table))
    }

    /// Adds to a list those of `names` that it lacks.
    pub(crate) fn include(&mut self, table: [&str; 2], key: &str, names: &[&str]) -> Edited {
        for name in names {
            let Some(found) = self.get(&[table[0], table[1], key]) else {
                return self.set(table, key, Array::from_iter(names.iter().copied()).into());
            };
            let list = found
                .as_array()
                .ok_or_else(|| format!("`{}.{key}` is not a list", table.join(".")))?;
            if !list.iter().any(|it| it.as_str() == Some(name)) {
                let (last, whole) = (list.iter().last().and_then(Value::span), list.span());
                self.add_inline(whole.unwrap_or_default(), last, &Value::from(*name).to_string())?;
            }
        }
        Ok(())
    }

    /// Removes a table's header and keys. Comments among them stay.
    pub(crate) fn remove_table(&mut self, table: [&str; 2]) -> Edited {
        let parent = self.get(&table[..1]).and_then(Item::as_table_like);
        let Some((key, item)) = parent.and_then(|parent| parent.get_key_value(table[1])) else {
            return Ok(());
        };
        let mut text = self.0.raw().to_owned();
        if self.get(&table[..1]).is_some_and(Item::is_inline_table) {
            let (start, end) = key
                .span()
                .zip(item.span())
                .map(|(key, it)| (key.start, it.end))
                .ok_or_else(|| unusual(table))?;
            let (before, after) = (text[..start].trim_end(), text[end..].trim_start());
            text = match (before.strip_suffix(','), after.strip_prefix(',')) {
                (Some(before), _) => format!("{before}{}", &text[end..]),
                (None, Some(after)) => {
                    format!("{}{}", &text[..start], after.trim_start_matches(' '))
                }
                (None, None) => format!("{before}{}", &text[end..]),
            };
        } else {
            let mut parts = Vec::new();
            self.collect_parts(item, &mut parts);
            parts.sort_by_key(|(part, _)| std::cmp::Reverse(part.start));
            parts.into_iter().for_each(|(part, is_header)| remove_line(&mut text, part, is_header));
        }
        *self = Self::parse(&text)
            .ok()
            .filter(|it| it.get(&table).is_none())
            .ok_or_else(|| unusual(table))?;
        Ok(())
    }

    /// Where each header and value of `item` is, and which are headers.
    fn collect_parts(&self, item: &Item, parts: &mut Vec<(Range<usize>, bool)>) {
        let Some(table) = item.as_table() else {
            return parts.extend(item.span().map(|at| (at, false)));
        };
        if let Some(at) = table.span().filter(|_| !table.is_dotted() && !table.is_implicit()) {
            let comment = table.decor().suffix().and_then(|it| it.span());
            parts.push((at.start..comment.map_or(self.end_of_line(at.start), |it| it.start), true));
        }
        table.iter().for_each(|(_, item)| self.collect_parts(item, parts));
    }

    fn make_table(&mut self, table: [&str; 2]) -> Edited {
        for path in [&table[..1], &table] {
            if self.get(path).is_some_and(|item| !item.is_table_like()) {
                return Err(format!("`{}` is not a table", path.join(".")));
            }
        }
        let is_only_implied =
            |item: &Item| item.as_table().is_some_and(|it| it.is_implicit() && !it.is_dotted());
        match (self.get(&table[..1]), self.get(&table)) {
            (_, Some(found)) if !is_only_implied(found) => Ok(()),
            (Some(parent), _) if parent.is_inline_table() => {
                self.add_member(&table[..1], &format!("{} = {{}}", table[1]))
            }
            _ => {
                let (text, header) = (self.0.raw(), format!("[{}]", table.join(".")));
                let (at, end) = (text.len(), line_end(text));
                let added = match text {
                    "" => format!("{header}{end}"),
                    _ if text.ends_with('\n') => format!("{end}{header}{end}"),
                    _ => format!("{end}{end}{header}"),
                };
                self.splice(at..at, &added)
            }
        }
    }

    /// Adds `member` after the table's last value, written as that one is.
    fn add_member(&mut self, path: &[&str], member: &str) -> Edited {
        let Some((item, table)) = self.get(path).and_then(|it| Some((it, it.as_table_like()?)))
        else {
            return Ok(());
        };
        let (whole, last) = (item.span().unwrap_or_default(), last_value(table));
        if item.is_inline_table() {
            return self.add_inline(whole, last.map(|(_, value)| value), member);
        }
        let text = self.0.raw();
        // With dotted keys, the line starts with the table's own path.
        let prefix =
            last.as_ref().map_or("", |(key, _)| &text[start_of_line(text, key.start)..key.start]);
        let at = self.end_of_line(last.as_ref().map_or(whole.start, |(_, value)| value.end));
        self.splice(at..at, &format!("{}{prefix}{member}", line_end(text)))
    }

    fn add_inline(
        &mut self,
        whole: Range<usize>,
        last: Option<Range<usize>>,
        member: &str,
    ) -> Edited {
        match last {
            Some(last) => self.splice(last.end..last.end, &format!(", {member}")),
            None => self.splice(whole.start + 1..whole.start + 1, member),
        }
    }

    fn end_of_line(&self, position: usize) -> usize {
        let text = self.0.raw();
        text[position..].find(['\r', '\n']).map_or(text.len(), |at| position + at)
    }

    fn splice(&mut self, place: Range<usize>, new: &str) -> Edited {
        let text = self.0.raw();
        let (before, after) =
            (text.get(..place.start).unwrap_or(text), text.get(place.end..).unwrap_or_default());
        *self = Self::parse(&format!("{before}{new}{after}"))
            .map_err(|_| "its layout cannot be edited".to_owned())?;
        Ok(())
    }
}

/// Where the key and the value of a table's last plain member are.
fn last_value(table: &dyn TableLike) -> Option<(Range<usize>, Range<usize>)> {
    let members = table.iter().filter(|(_, item)| item.is_value());
    members
        .filter_map(|(key, item)| table.key(key)?.span().zip(item.span()))
        .max_by_key(|(_, value)| value.end)
}

/// Removes the lines of `part`, but for a comment after it.
fn remove_line(text: &mut String, part: Range<usize>, is_header: bool) {
    let mut start = start_of_line(text, part.start);
    let rest = text[part.end..].trim_start_matches([' ', '\t']);
    let next = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'));
    let (end, is_last) = (text.len() - next.unwrap_or(rest).len(), rest.is_empty());
    let line_before =
        |start: usize| text[..start].strip_suffix('\n').map(|it| it.trim_end_matches('\r').len());
    // The blank line that set the table off goes too, unless it now sets off what follows.
    if is_header
        && (is_last || next.is_some_and(|it| it.is_empty() || it.starts_with(['\r', '\n'])))
    {
        start = line_before(start).filter(|at| text[..*at].ends_with('\n')).unwrap_or(start);
    }
    if is_last {
        start = line_before(start).unwrap_or(start);
    }
    text.replace_range(start..end, "");
}

fn start_of_line(text: &str, position: usize) -> usize {
    text[..position].rfind('\n').map_or(0, |at| at + 1)
}

fn strings(value: &Value) -> (bool, Vec<Option<&str>>) {
    let list = value.as_array().map(|list| list.iter().map(Value::as_str).collect());
    (value.is_array(), list.unwrap_or_else(|| vec![value.as_str()]))
}

fn unusual(table: [&str; 2]) -> String {
    format!(
        "`{}` is written in a way that cannot be edited; give it a [header] of its own",
        table.join(".")
    )
}
