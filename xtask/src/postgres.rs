//! A throwaway PostgreSQL server on loopback, and `cargo xtask with-postgres`.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    net::{Ipv4Addr, TcpListener},
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::janitor::Janitor;

/// The variable through which tests and commands learn of a server.
pub(crate) const URL_VARIABLE: &str = "CHASKI_TEST_POSTGRES";
/// What to tell someone who has no server.
pub(crate) const HOW_TO_INSTALL: &str =
    "install PostgreSQL (on Debian, `apt-get install postgresql`), or put its `initdb` on PATH";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The command to run, with its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let server = Throwaway::start()?.context(HOW_TO_INSTALL)?;
    let (program, rest) = args.command.split_first().context("name a command to run")?;
    let status = Command::new(program).args(rest).env(URL_VARIABLE, server.url()).status();
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(status.success(), "{} ended with {status}", program.display());
    Ok(())
}

/// A server with the default durability. It is stopped and removed when this is dropped, or when
/// this process dies.
pub(crate) struct Throwaway {
    // Fields drop in order, and the server must stop before its folder goes.
    _janitor: Janitor,
    tools: Tools,
    port: u16,
    password: String,
}

impl Throwaway {
    /// Starts a server, or gives `None` if PostgreSQL is not installed.
    pub(crate) fn start() -> anyhow::Result<Option<Self>> {
        let Some(binaries) = find_binaries() else { return Ok(None) };
        let folder = tempfile::Builder::new().prefix("chaski-postgres-").tempdir()?;
        let tools = Tools { binaries, user: unprivileged_user()?, folder };
        let (folder, pg_ctl) = (tools.folder.path(), tools.binaries.join("pg_ctl"));
        let password = format!("{:032x}", fastrand::u128(..));
        fs::write(folder.join("password"), &password)?;
        if let Some((uid, gid)) = tools.user {
            chown(folder, Some(uid), Some(gid))?;
            chown(folder.join("password"), Some(uid), Some(gid))?;
        }
        let script = r#""$1" stop -D "$2/data" -m immediate; rm -rf "$2""#;
        let janitor =
            Janitor::hire(tools.command("sh"), script, &[pg_ctl.as_ref(), folder.as_ref()])?;
        let options =
            "-D data -U chaski -A password --pwfile=password -E UTF8 --no-locale --no-sync";
        tools.run("initdb", options.split(' '))?;

        let mut server = Self { _janitor: janitor, tools, port: 0, password };
        // Another process can take a free port before the server binds it.
        let mut tries = 0..3;
        loop {
            server.port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            match server.launch() {
                Ok(()) => return Ok(Some(server)),
                Err(error) if tries.next().is_none() => return Err(error),
                Err(_) => {}
            }
        }
    }

    pub(crate) fn url(&self) -> String {
        self.url_through(self.port)
    }

    /// The URL by way of another loopback port, such as a proxy's.
    pub(crate) fn url_through(&self, port: u16) -> String {
        format!("postgres://chaski:{}@127.0.0.1:{port}/postgres", self.password)
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// Stops the server in a `mode` of `pg_ctl`, where `immediate` is a crash, and starts it again.
    pub(crate) fn restart(&self, mode: &str) -> anyhow::Result<()> {
        self.tools.run("pg_ctl", ["stop", "-w", "-D", "data", "-m", mode])?;
        self.launch()
    }

    /// Checks every table and index with `pg_amcheck`.
    pub(crate) fn check_integrity(&self) -> anyhow::Result<()> {
        self.tools
            .run("pg_amcheck", ["--install-missing", "--heapallindexed", &self.url()])
            .map(drop)
    }

    fn launch(&self) -> anyhow::Result<()> {
        let options = format!(
            "-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400",
            self.port
        );
        let started =
            self.tools.run("pg_ctl", ["start", "-w", "-D", "data", "-l", "log", "-o", &options]);
        started.map(drop).with_context(|| {
            let log = fs::read_to_string(self.tools.folder.path().join("log")).unwrap_or_default();
            format!("PostgreSQL did not start: {}", log.lines().last().unwrap_or("it left no log"))
        })
    }
}

/// PostgreSQL's programs, and where and as whom they run.
struct Tools {
    binaries: PathBuf,
    user: Option<(u32, u32)>,
    folder: TempDir,
}

impl Tools {
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        if let Some((uid, gid)) = self.user {
            command.uid(uid).gid(gid);
        }
        command
    }

    fn run<'a>(
        &self,
        tool: &str,
        args: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<String> {
        let output = self.command(self.binaries.join(tool)).args(args).output();
        let output = output.with_context(|| format!("cannot run {tool}"))?;
        let [said, complaint] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        ensure!(output.status.success(), "{tool} failed: {}", format!("{complaint}{said}").trim());
        Ok(said.trim().into())
    }
}

/// The first folder on PATH with a server, or else Debian's newest.
pub(crate) fn find_binaries() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut debian: Vec<_> = versions.map(|entry| entry.path()).collect();
    debian.sort_by_key(|path| path.file_name()?.to_str()?.parse::<u32>().ok());
    let path = env::var_os("PATH").unwrap_or_default();
    let has_server = |bin: &Path| ["initdb", "pg_ctl"].iter().all(|tool| bin.join(tool).is_file());
    let mut folders = env::split_paths(&path).chain(debian.iter().rev().map(|it| it.join("bin")));
    // Where only some of the programs are linked onto PATH, the others are beside the real ones.
    let initdb = folders.find(|bin| has_server(bin))?.join("initdb").canonicalize().ok()?;
    initdb.parent().map(Path::to_owned)
}

/// The user and group to run as, since PostgreSQL refuses root. Anyone else needs none.
fn unprivileged_user() -> anyhow::Result<Option<(u32, u32)>> {
    let id = |args: &[&str]| {
        let output = Command::new("id").args(args).output().ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse::<u32>().ok()
    };
    if id(&["-u"]) != Some(0) {
        return Ok(None);
    }
    let user =
        ["postgres", "nobody"].into_iter().find_map(|it| id(&["-u", it]).zip(id(&["-g", it])));
    user.map(Some).context("PostgreSQL refuses root, and there is no user `postgres` or `nobody`")
}
