//! The types of pi's records. The set is open.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Header,
    Message,
    CustomMessage,
    /// A compaction or a branch summary in a file.
    Summary,
    /// An entry of a file that is no speech.
    Note,
    MessageStart,
    MessageUpdate,
    MessageEnd,
    CompactionEnd,
    /// A call's output so far, or all of it, ahead of its result message.
    ToolOutput,
    /// A delta to the output of a shell command that the user ran.
    BashOutput,
    /// An event that says nothing that other events do not.
    Repeat,
    Status,
    Response,
    #[default]
    Unknown,
}

impl Kind {
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"session" => Self::Header,
            b"message" => Self::Message,
            b"custom_message" => Self::CustomMessage,
            b"compaction" | b"branch_summary" => Self::Summary,
            b"model_change"
            | b"thinking_level_change"
            | b"custom"
            | b"label"
            | b"session_info"
            | b"context_edit" => Self::Note,
            b"message_start" => Self::MessageStart,
            b"message_update" => Self::MessageUpdate,
            b"message_end" => Self::MessageEnd,
            b"compaction_end" | b"auto_compaction_end" => Self::CompactionEnd,
            b"agent_start"
            | b"agent_end"
            | b"turn_start"
            | b"turn_end"
            | b"tool_execution_start" => Self::Repeat,
            b"tool_execution_update" | b"tool_execution_end" => Self::ToolOutput,
            b"bash_execution_update" => Self::BashOutput,
            b"agent_settled"
            | b"queue_update"
            | b"compaction_start"
            | b"auto_compaction_start"
            | b"auto_retry_start"
            | b"auto_retry_end"
            | b"model_changed"
            | b"thinking_level_changed"
            | b"session_info_changed"
            | b"extension_ui_request" => Self::Status,
            b"response" => Self::Response,
            _ => Self::Unknown,
        }
    }

    /// Whether only a session file's tree has such records.
    pub fn is_entry(self) -> bool {
        matches!(self, Self::Message | Self::CustomMessage | Self::Summary | Self::Note)
    }
}
