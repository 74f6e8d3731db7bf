//! The parts of a message.

use bytes::Bytes;
use sessile_text_roots::Wtf8Buf;

/// What a part is, with all that is known of it but its content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PartKind {
    /// Speech.
    Text,
    /// The model's reasoning. Its signature stays in the source record.
    Thinking,
    /// A call. The content is its arguments as JSON text, which may be unfinished.
    ToolCall {
        /// Pairs the call with its result.
        call_id: Wtf8Buf,
        /// The tool.
        name: Wtf8Buf,
    },
    /// A result. It has no content: the nested parts that follow it are its body.
    ToolResult {
        /// The call that it answers.
        call_id: Wtf8Buf,
        /// Whether the tool failed.
        is_error: bool,
    },
    /// An image or another file. The content is its bytes.
    Attachment(Box<Attachment>),
    /// A block that the model has no word for. The content is its JSON text.
    Unknown,
}

/// One occurrence of a file in a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    /// The media type that the source declared.
    pub media_type: Wtf8Buf,
    /// The size of the bytes.
    pub len_bytes: u64,
    /// Names the bytes. A session stores equal bytes once.
    pub hash: ContentHash,
    /// Width and height in pixels, where the bytes start with a known image header.
    pub dimensions: Option<(u32, u32)>,
    /// The file's name, if the source gave one.
    pub filename: Option<Wtf8Buf>,
    /// What it shows, if the source said.
    pub description: Option<Wtf8Buf>,
}

/// The BLAKE3 hash of an attachment's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContentHash(pub [u8; 32]);

/// A part with its content, on its way into a session.
///
/// The constructors keep kind and content in step: text is always WTF-8, and an attachment's
/// hash is that of its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewPart {
    kind: PartKind,
    content: Bytes,
    nested: bool,
}

impl PartKind {
    /// The kind's name in output.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Thinking => "thinking",
            Self::ToolCall { .. } => "tool_call",
            Self::ToolResult { .. } => "tool_result",
            Self::Attachment(_) => "attachment",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the content is text, which can take deltas and be read by range.
    pub fn has_text(&self) -> bool {
        !matches!(self, Self::ToolResult { .. } | Self::Attachment(_))
    }
}

impl NewPart {
    fn new(kind: PartKind, text: Wtf8Buf) -> Self {
        Self { kind, content: text.into_bytes(), nested: false }
    }

    /// Speech.
    pub fn text(text: impl Into<Wtf8Buf>) -> Self {
        Self::new(PartKind::Text, text.into())
    }

    /// The model's reasoning.
    pub fn thinking(text: impl Into<Wtf8Buf>) -> Self {
        Self::new(PartKind::Thinking, text.into())
    }

    /// A call, with its arguments so far as JSON text.
    pub fn tool_call(
        call_id: impl Into<Wtf8Buf>,
        name: impl Into<Wtf8Buf>,
        arguments: impl Into<Wtf8Buf>,
    ) -> Self {
        let kind = PartKind::ToolCall { call_id: call_id.into(), name: name.into() };
        Self::new(kind, arguments.into())
    }

    /// A result. Follow it with its body, as [`nested`](Self::nested) parts.
    pub fn tool_result(call_id: impl Into<Wtf8Buf>, is_error: bool) -> Self {
        Self::new(PartKind::ToolResult { call_id: call_id.into(), is_error }, Wtf8Buf::default())
    }

    /// A block of an unknown type, as JSON text.
    pub fn unknown(json: impl Into<Wtf8Buf>) -> Self {
        Self::new(PartKind::Unknown, json.into())
    }

    /// A file. Hashes the bytes and reads an image's dimensions from its header.
    pub fn attachment(media_type: impl Into<Wtf8Buf>, bytes: impl Into<Bytes>) -> Self {
        let content = bytes.into();
        let dimensions = imagesize::blob_size(&content)
            .ok()
            .and_then(|size| Some((size.width.try_into().ok()?, size.height.try_into().ok()?)));
        let attachment = Attachment {
            media_type: media_type.into(),
            len_bytes: content.len() as u64,
            hash: ContentHash(blake3::hash(&content).into()),
            dimensions,
            filename: None,
            description: None,
        };
        Self { kind: PartKind::Attachment(Box::new(attachment)), content, nested: false }
    }

    /// Gives an attachment a file name and a description. Other kinds have neither.
    #[must_use]
    pub fn described(mut self, filename: Option<Wtf8Buf>, description: Option<Wtf8Buf>) -> Self {
        if let PartKind::Attachment(attachment) = &mut self.kind {
            attachment.filename = filename;
            attachment.description = description;
        }
        self
    }

    /// Puts the part in the body of the tool result before it.
    #[must_use]
    pub fn nested(mut self) -> Self {
        self.nested = true;
        self
    }

    /// What the part is.
    pub fn kind(&self) -> &PartKind {
        &self.kind
    }

    /// Its text as WTF-8, or an attachment's bytes.
    pub fn content(&self) -> &Bytes {
        &self.content
    }

    /// Whether it belongs to the tool result before it.
    pub fn is_nested(&self) -> bool {
        self.nested
    }
}
