//! Who speaks in a message, and how far the message has come.

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Instructions to the model.
    System,
    /// A person, or the agent speaking in a person's place.
    User,
    /// The model.
    Assistant,
    /// The results of tool calls.
    Tool,
    /// A summary that stands for earlier messages or for an abandoned branch.
    Summary,
    /// A record that is no speech: a header, a model change, anything unknown. It keeps its place
    /// in the tree, and listings of the conversation pass over it.
    Meta,
}

/// How far a message has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Status {
    /// Its parts still take deltas.
    Streaming,
    /// Complete, but not yet confirmed as part of the conversation.
    Pending,
    /// Part of the conversation.
    Appended,
    /// Ended early. What arrived is kept.
    Failed,
}

impl Role {
    /// The role's name in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
            Self::Summary => "summary",
            Self::Meta => "meta",
        }
    }
}

impl Status {
    /// The status's name in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Streaming => "streaming",
            Self::Pending => "pending",
            Self::Appended => "appended",
            Self::Failed => "failed",
        }
    }

    /// Whether a message may go from this status to `next`. It never goes back.
    pub fn may_become(self, next: Self) -> bool {
        match self {
            Self::Streaming => true,
            Self::Pending => next != Self::Streaming,
            Self::Appended | Self::Failed => next == self,
        }
    }
}
