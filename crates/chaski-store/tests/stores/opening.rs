//! What cannot be opened gives a typed error, and is left as it was.

use std::{collections::BTreeMap, fs, path::Path};

use chaski_store::{SqlStore, StoreErrorKind};
use sqlx::Connection;

use crate::{pair, sqlite::raw};

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.map(|path| (path.display().to_string(), fs::read(path).unwrap_or_default())).collect()
}

async fn assert_refused(folder: &Path, name: &str, kind: StoreErrorKind, words: &str) {
    let before = contents(folder);
    let error = SqlStore::open(folder.join(name)).await.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    assert!(contents(folder) == before, "{name} or its folder was changed");
}

async fn run_sql(path: &Path, sql: &'static str) {
    let mut connection = raw(path.to_str().unwrap()).await;
    sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

async fn create(path: &Path) {
    pair(SqlStore::open(path).await.unwrap()).await.0.shutdown().await.unwrap();
}

#[tokio::test]
async fn what_is_not_a_store_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("byte"), "x").unwrap();
    fs::write(folder.join("notes"), "not a database\n".repeat(500)).unwrap();
    fs::create_dir(folder.join("folder")).unwrap();
    run_sql(&folder.join("other"), "CREATE TABLE songs (title)").await;
    run_sql(
        &folder.join("other-wal-mode"),
        "PRAGMA journal_mode = WAL; CREATE TABLE songs (title)",
    )
    .await;
    for name in ["byte", "notes", "folder", "other", "other-wal-mode"] {
        assert_refused(folder, name, StoreErrorKind::NotAStore, "is not a Chaski store").await;
    }
    assert_refused(folder, "missing/store", StoreErrorKind::Misconfigured, "folder must exist")
        .await;
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    create(&folder.path().join("store")).await;
    run_sql(&folder.path().join("store"), "PRAGMA user_version = 99").await;
    assert_refused(folder.path(), "store", StoreErrorKind::NewerFormat, "format 99").await;
}

#[cfg(unix)]
mod permissions {
    use std::{
        os::unix::{
            fs::{MetadataExt, PermissionsExt, chown},
            process::CommandExt,
        },
        process::Command,
    };

    use super::*;

    const NOBODY: u32 = 65_534;

    #[tokio::test]
    async fn a_new_store_is_its_owners_alone() {
        let folder = tempfile::tempdir().unwrap();
        let _running = pair(SqlStore::open(folder.path().join("store")).await.unwrap()).await;
        for path in contents(folder.path()).keys() {
            assert_eq!(fs::metadata(path).unwrap().mode() & 0o777, 0o600, "{path}");
        }
    }

    #[tokio::test]
    async fn a_read_only_folder_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        if fs::metadata(folder).unwrap().uid() == 0 {
            // No folder is read-only to root, so a copy of this test runs as another user.
            fs::copy(std::env::current_exe().unwrap(), folder.join("test")).unwrap();
            chown(folder, Some(NOBODY), None).unwrap();
            let mut child = Command::new(folder.join("test"));
            child.arg("a_read_only_folder_is_refused").env("TMPDIR", folder).uid(NOBODY);
            let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
            assert!(output.contains("ok. 1 passed"), "{output}");
            return;
        }
        create(&folder.join("existing")).await;
        fs::set_permissions(folder, fs::Permissions::from_mode(0o500)).unwrap();
        for name in ["new", "existing"] {
            assert_refused(folder, name, StoreErrorKind::ReadOnly, "read-only").await;
        }
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
    }
}
