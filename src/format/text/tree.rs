//! A whole JSON object in memory, for when its rows cannot be found as it is read.

use std::ops::{Index, Range};

use super::{
    record::Limits,
    token::{JsonError, eat, member_key, peek, scalar, too_deep},
};

/// Bounds the memory, at about 200 MB.
const MAX_NODES: usize = 2_000_000;

#[derive(Debug, Default)]
pub(super) struct Tree {
    /// Each node comes after its children.
    nodes: Vec<Node>,
    /// The keys and scalars, with escapes undone.
    text: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Node {
    /// Empty unless it is a member of an object.
    pub(super) key: Range<usize>,
    pub(super) content: Content,
    /// Where it is in the input, and how many line ends come before it in the outermost object.
    pub(super) source: Range<usize>,
    pub(super) lines: u64,
}

#[derive(Debug)]
pub(super) enum Content {
    /// It is `literal` if it is bare, as a number is, rather than a string.
    Scalar {
        text: Range<usize>,
        literal: bool,
    },
    Array(Vec<usize>),
    Object(Vec<usize>),
}

impl Tree {
    /// Takes the value at the front of `text`.
    pub(super) fn parse(text: &mut &[u8], limits: Limits) -> Result<Self, JsonError> {
        let mut parser = Parser { tree: Self::default(), input: text, counted: (0, 0), limits };
        parser.value(text, 0..0, 0)?;
        Ok(parser.tree)
    }

    pub(super) fn root(&self) -> usize {
        self.nodes.len() - 1
    }

    pub(super) fn text(&self, span: &Range<usize>) -> &[u8] {
        &self.text[span.clone()]
    }

    pub(super) fn key(&self, node: usize) -> &[u8] {
        self.text(&self[node].key)
    }

    /// The text of `node`, which is empty for an array or an object.
    pub(super) fn scalar(&self, node: usize) -> &[u8] {
        match &self[node].content {
            Content::Scalar { text, .. } => self.text(text),
            _ => b"",
        }
    }

    pub(super) fn children(&self, node: usize) -> &[usize] {
        match &self[node].content {
            Content::Array(children) | Content::Object(children) => children,
            Content::Scalar { .. } => &[],
        }
    }

    pub(super) fn is_object(&self, node: usize) -> bool {
        matches!(self[node].content, Content::Object(_))
    }
}

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.nodes[node]
    }
}

struct Parser<'a> {
    tree: Tree,
    input: &'a [u8],
    /// Up to which offset line ends were counted, and how many there were.
    counted: (usize, u64),
    limits: Limits,
}

impl Parser<'_> {
    fn value(
        &mut self,
        text: &mut &[u8],
        key: Range<usize>,
        depth: usize,
    ) -> Result<usize, JsonError> {
        let first = peek(text)?;
        let (start, (counted, lines)) = (self.input.len() - text.len(), self.counted);
        let lines = lines + memchr::memchr_iter(b'\n', &self.input[counted..start]).count() as u64;
        self.counted = (start, lines);
        let content = match first {
            b'{' | b'[' if depth >= self.limits.json_depth => return Err(too_deep(self.limits)),
            // The user's limit may be more than the stack allows. So deep an object is one row.
            b'{' | b'[' if depth >= 100 => return Err(JsonError::Expected("less nesting")),
            b'{' => Content::Object(self.children(text, b'}', depth)?),
            b'[' => Content::Array(self.children(text, b']', depth)?),
            _ => {
                let from = self.tree.text.len();
                let literal = scalar(text, &mut self.tree.text)?;
                Content::Scalar { text: from..self.tree.text.len(), literal }
            }
        };
        if self.tree.nodes.len() >= MAX_NODES {
            return Err(JsonError::TooLarge);
        }
        let source = start..self.input.len() - text.len();
        self.tree.nodes.push(Node { key, content, source, lines });
        Ok(self.tree.root())
    }

    fn children(
        &mut self,
        text: &mut &[u8],
        close: u8,
        depth: usize,
    ) -> Result<Vec<usize>, JsonError> {
        *text = &text[1..];
        let mut children = Vec::new();
        loop {
            let separated = children.is_empty() || eat(text, b',')?;
            if eat(text, close)? {
                return Ok(children);
            }
            if !separated {
                return Err(JsonError::Expected("a comma or a closing bracket"));
            }
            let from = self.tree.text.len();
            if close == b'}' {
                member_key(text, &mut self.tree.text)?;
            }
            children.push(self.value(text, from..self.tree.text.len(), depth + 1)?);
        }
    }
}
