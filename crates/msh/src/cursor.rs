//! Reads numbers and words, hiding whether the file is ASCII or binary.
//!
//! Each `what` argument names the value being read, for the error message.

use atoi::FromRadix10SignedChecked;

use crate::error::{Error, Location, Position, excerpt};

/// How the numbers in the node and element sections are stored.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Ascii,
    /// Tags and counts take 8 bytes if `wide`, and otherwise 4.
    Binary {
        big_endian: bool,
        wide: bool,
    },
}

pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    rest: &'a [u8],
    /// `rest` as it was at the start of the latest value, which is where errors point.
    latest: &'a [u8],
    pub encoding: Encoding,
    pub section: Option<&'static str>,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Self { bytes, rest, latest: rest, encoding: Encoding::Ascii, section: None }
    }

    pub fn is_binary(&self) -> bool {
        self.encoding != Encoding::Ascii
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Skips `len` bytes, which the caller has seen in [`Self::rest`].
    pub fn advance(&mut self, len: usize) {
        self.rest = &self.rest[len..];
    }

    /// The offset of the latest value.
    pub fn offset(&self) -> usize {
        self.bytes.len() - self.latest.len()
    }

    /// The location of the latest value.
    pub fn location(&self) -> Location {
        self.locate(self.offset(), self.section)
    }

    /// Lines are counted only here, so that a file without errors does not pay for them.
    pub fn locate(&self, offset: usize, section: Option<&'static str>) -> Location {
        let position = if self.is_binary() {
            Position::Byte(offset)
        } else {
            Position::Line(1 + memchr::memchr_iter(b'\n', &self.bytes[..offset]).count())
        };
        Location { position, section }
    }

    /// An error for a latest value that is well formed but not allowed.
    #[cold]
    pub fn unexpected(&self, expected: &'static str, found: impl ToString) -> Error {
        Error::Unexpected { at: self.location(), expected, found: found.to_string() }
    }

    /// An error for a latest word that is wrong or absent.
    #[cold]
    pub fn unexpected_word(&self, expected: &'static str) -> Error {
        match first_word(self.latest) {
            // A bad word that the file ends in is most likely the first half of a good one.
            word if word.len() == self.latest.len() => self.truncated(expected),
            word => self.unexpected(expected, format_args!("`{}`", excerpt(word))),
        }
    }

    #[cold]
    fn truncated(&self, expected: &'static str) -> Error {
        Error::Truncated { at: self.location(), expected }
    }

    /// Reads up to the next white space. The word is empty only at the end of the input.
    pub fn word(&mut self) -> &'a [u8] {
        let word = first_word(self.start_word());
        self.advance(word.len());
        word
    }

    /// Moves past one line end and no further, because binary data may start with any byte.
    pub fn skip_line(&mut self) {
        self.advance(memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len()));
        if let [b'\r', b'\n', rest @ ..] | [_, rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// Reads an integer that is text in either encoding.
    #[inline]
    pub fn text_integer<T: FromRadix10SignedChecked>(
        &mut self,
        what: &'static str,
    ) -> Result<T, Error> {
        let text = self.start_word();
        match T::from_radix_10_signed_checked(text) {
            // The parser takes a lone sign, or nothing at all, as zero.
            (Some(value), len @ 1..) if text[len - 1].is_ascii_digit() && ends_word(text, len) => {
                self.advance(len);
                Ok(value)
            }
            _ => Err(self.unexpected_word(what)),
        }
    }

    /// Reads a real number that is text in either encoding.
    #[inline]
    pub fn text_real(&mut self, what: &'static str) -> Result<f64, Error> {
        let text = self.start_word();
        match fast_float2::parse_partial(text) {
            Ok((value, len)) if ends_word(text, len) => {
                self.advance(len);
                Ok(value)
            }
            _ => fortran_real(self.word()).ok_or_else(|| self.unexpected_word(what)),
        }
    }

    /// Reads what the format calls an `int`.
    #[inline]
    pub fn int(&mut self, what: &'static str) -> Result<i64, Error> {
        match self.encoding {
            Encoding::Ascii => self.text_integer(what),
            Encoding::Binary { .. } => Ok(i32::from_le_bytes(self.little_endian(what)?).into()),
        }
    }

    /// Reads a tag or a count.
    #[inline]
    pub fn unsigned(&mut self, what: &'static str) -> Result<u64, Error> {
        match self.encoding {
            Encoding::Ascii => self.text_integer(what),
            Encoding::Binary { wide: true, .. } => self.little_endian(what).map(u64::from_le_bytes),
            Encoding::Binary { .. } => Ok(u32::from_le_bytes(self.little_endian(what)?).into()),
        }
    }

    /// Reads what the format calls a `double`.
    #[inline]
    pub fn real(&mut self, what: &'static str) -> Result<f64, Error> {
        match self.encoding {
            Encoding::Ascii => self.text_real(what),
            Encoding::Binary { .. } => self.little_endian(what).map(f64::from_le_bytes),
        }
    }

    /// Reads the dimension of a geometrical entity.
    pub fn dimension(&mut self) -> Result<usize, Error> {
        const WHAT: &str = "a dimension from 0 to 3";
        match self.int(WHAT)? {
            dim @ 0..=3 => Ok(dim as usize),
            other => Err(self.unexpected(WHAT, other)),
        }
    }

    /// Reads the number of items that follow, each of at least `values` numbers.
    #[inline]
    pub fn count(&mut self, what: &'static str, values: usize) -> Result<usize, Error> {
        let count = self.unsigned(what)?;
        self.check_count(what, count, values)
    }

    /// Refuses a count of items, each of at least `values` numbers, that the input cannot hold.
    #[inline]
    pub fn check_count(
        &self,
        what: &'static str,
        count: u64,
        values: usize,
    ) -> Result<usize, Error> {
        // The shortest number is an `int`, or a digit and a separator.
        let item_len = values as u64 * if self.is_binary() { 4 } else { 2 };
        let remaining = self.rest.len();
        if count.saturating_mul(item_len) > remaining as u64 {
            return Err(Error::CountTooLarge { at: self.location(), what, count, remaining });
        }
        Ok(count as usize)
    }

    /// Compares the total in a section's header with the sum over its blocks.
    pub fn check_total(&self, declared: usize, found: usize) -> Result<(), Error> {
        if declared != found {
            return Err(Error::CountMismatch { at: self.location(), declared, found });
        }
        Ok(())
    }

    #[inline]
    fn start_word(&mut self) -> &'a [u8] {
        self.rest = self.rest.trim_ascii_start();
        self.latest = self.rest;
        self.rest
    }

    /// Reads the bytes of a binary number, least significant first.
    #[inline]
    pub fn little_endian<const N: usize>(&mut self, what: &'static str) -> Result<[u8; N], Error> {
        self.latest = self.rest;
        let Some((&(mut value), rest)) = self.rest.split_first_chunk() else {
            return Err(self.truncated(what));
        };
        self.rest = rest;
        if let Encoding::Binary { big_endian: true, .. } = self.encoding {
            value.reverse();
        }
        Ok(value)
    }
}

fn first_word(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or(text)
}

/// Whether white space or the end of `text` comes after `len` bytes.
#[inline]
pub(crate) fn ends_word(text: &[u8], len: usize) -> bool {
    text.get(len).is_none_or(u8::is_ascii_whitespace)
}

/// Fortran marks the exponent of a double-precision number with `D`.
#[cold]
fn fortran_real(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.replace(['D', 'd'], "e").parse().ok()
}
