//! A group's results, as text and as JSON.

use std::fmt;

use serde_json::{Map, Value};

/// One figure of a row.
pub enum Cell {
    Number(f64),
    /// Why there is no figure. JSON has null in its place, and the word under `notes`.
    Missing(&'static str),
}

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Missing("-"), Self::Number)
    }
}

/// A name, and cells under the headings of their columns. All rows of a table have the same columns.
struct Row(String, Vec<(String, Cell)>);

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    foot: Vec<Row>,
    /// Says what the figures mean.
    pub legend: String,
    /// Wrong results, which fail the command.
    pub faults: Vec<String>,
}

impl Table {
    pub fn new(legend: impl Into<String>) -> Self {
        Self { legend: legend.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn push(&mut self, name: &str, cells: Vec<(String, Cell)>) {
        self.rows.push(Row(name.to_owned(), cells));
    }

    /// Adds a row at the foot. `summary` gets the figures of each column that `applies` to, in rising order.
    pub fn summarise(&mut self, name: &str, applies: impl Fn(&str) -> bool, summary: impl Fn(&[f64]) -> f64) {
        let cell = |(index, heading): (usize, &str)| {
            let figure = |row: &Row| match row.1[index].1 {
                Cell::Number(number) => Some(number),
                Cell::Missing(_) => None,
            };
            let mut figures: Vec<f64> = self.rows.iter().filter_map(figure).collect();
            figures.sort_by(f64::total_cmp);
            let wanted = applies(heading) && !figures.is_empty();
            (heading.to_owned(), if wanted { Cell::Number(summary(&figures)) } else { Cell::Missing("") })
        };
        let cells = self.headings().enumerate().map(cell).collect();
        self.foot.push(Row(name.to_owned(), cells));
    }

    fn headings(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().take(1).flat_map(|row| &row.1).map(|(heading, _)| heading.as_str())
    }

    /// The rows without the foot. Moonpen's ratio to the baseline is `speedup`, null where there is none.
    pub fn to_json(&self) -> Value {
        let object = |Row(name, cells): &Row| {
            let (mut object, mut notes) = (Map::new(), Map::new());
            for (heading, cell) in cells {
                let key = heading.replace([' ', '-', '/'], "_");
                match *cell {
                    Cell::Number(number) => object.insert(key, number.into()),
                    Cell::Missing("-") => object.insert(key, Value::Null),
                    Cell::Missing(word) => {
                        notes.insert(key.clone(), word.into());
                        object.insert(key, Value::Null)
                    }
                };
            }
            let speedup = object.remove("moonpen").unwrap_or_default();
            object.extend([("name".into(), name.as_str().into()), ("speedup".into(), speedup)]);
            if !notes.is_empty() {
                object.insert("notes".into(), notes.into());
            }
            Value::Object(object)
        };
        self.rows.iter().map(object).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.rows.iter().chain(&self.foot).map(|row| row.0.len()).max().unwrap_or(0);
        let width = |heading: &str| heading.len().max(8) + 2;
        write!(f, "{:names$}", "")?;
        for heading in self.headings() {
            write!(f, "{heading:>0$}", width(heading))?;
        }
        for rows in [&self.rows, &self.foot] {
            writeln!(f)?;
            for Row(name, cells) in rows {
                write!(f, "{name:names$}")?;
                for (heading, cell) in cells {
                    match cell {
                        Cell::Number(number) => write!(f, "{number:>0$.2}", width(heading))?,
                        Cell::Missing(word) => write!(f, "{word:>0$}", width(heading))?,
                    }
                }
                writeln!(f)?;
            }
        }
        writeln!(f, "\n{}", self.legend)
    }
}
