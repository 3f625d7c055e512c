//! Paths as they are recorded, and as people read them.

use std::path::{Path, PathBuf};

use crate::system::git;

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(mut real) = ancestor.canonicalize()
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}

/// As `real_path`, but a link at the path's end stays a link.
pub fn real_path_of_link(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => real_path(path),
    }
}

/// The absolute path of a file that an edit tool names.
pub fn named_by_tool(path: &str, cwd: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~/") {
        Some(below_home) => home.join(below_home),
        None => cwd.join(path),
    }
}

/// The checkout that holds a folder, or else the folder.
pub fn root_of(folder: &Path) -> PathBuf {
    let folder = real_path(folder);
    git::work_tree(&folder).map_or(folder, |tree| tree.folder)
}

/// A path as people read it: from the root, or whole if it lies outside.
pub fn relative<'a>(path: &'a str, root: &str) -> &'a str {
    if root.is_empty() {
        return path;
    }
    Path::new(path).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(path)
}

/// A path as the record has it.
pub fn to_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Some sandboxes leave one in each folder that they let an agent write.
    #[test]
    fn an_empty_git_folder_makes_no_repository() {
        let folder = tempfile::tempdir().unwrap();
        let above = real_path(folder.path());
        let project = above.join("project");
        fs::create_dir_all(project.join(".git")).unwrap();
        for name in ["objects", "refs"] {
            fs::create_dir_all(above.join(".git").join(name)).unwrap();
        }
        fs::write(above.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        assert_eq!(root_of(&project), above);
    }
}
