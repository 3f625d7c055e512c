use rusqlite::ErrorCode;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is damaged ({0}). It was left as it is; move it away to start a new history")]
    Damaged(String),
    #[error("it is another program's database. It was left as it is; move it away")]
    Foreign,
    #[error(
        "it has format {found}, and this program reads up to {}. It was left as it is; upgrade \
         zellij-subagents",
        crate::migrations::VERSION
    )]
    Newer { found: usize },
    #[error(transparent)]
    Database(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                Self::Damaged(error.to_string())
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                Self::Io(std::io::Error::other(
                    "its disk is full, or cannot be written; free some space there",
                ))
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                Self::Io(std::io::Error::other(
                    "it cannot be opened for writing; check its permissions and its folder's",
                ))
            }
            _ => Self::Database(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
