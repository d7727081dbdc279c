//! Network namespaces that are joined only to each other, and can drop packets silently.
//!
//! Every link, address and rule is made inside one of them, and goes with it.

use super::{
    NotRun,
    campaign::{need, need_program},
    process::Process,
};
use crate::system;

const RULES: &str = "
    add table ip faults
    add set ip faults hosts { type ipv4_addr; }
    add set ip faults connections { type ipv4_addr . inet_service . inet_service; }
    add chain ip faults input { type filter hook input priority 0; }
    add rule ip faults input ip saddr @hosts counter drop
    add rule ip faults input ip saddr . tcp sport . tcp dport @connections counter drop";

/// It lasts for as long as a process is in it. Its holder ends with this value, or this process.
pub(super) struct Namespace {
    holder: Process,
}

impl Namespace {
    pub(super) fn check() -> Result<(), NotRun> {
        for (program, package) in
            [("nsenter", "util-linux"), ("ip", "iproute2"), ("ss", "iproute2"), ("nft", "nftables")]
        {
            need_program(program, package)?;
        }
        let can_unshare = system::run(system::command("unshare").args(["--net", "true"])).is_ok();
        need(system::is_root() && can_unshare, "run it as root, on Linux with network namespaces")
    }

    pub(super) async fn new() -> anyhow::Result<Self> {
        let mut unshare = system::command("unshare");
        unshare.args(["--net", "sh", "-c", "echo inside; read -r _"]);
        let mut holder = Process::spawn(unshare)?;
        // Until then, the holder's namespace is the machine's own.
        holder.hear("inside").await?;
        let namespace = Self { holder };
        namespace.run("nft", &[RULES])?;
        Ok(namespace)
    }

    /// The command that starts a program inside.
    pub(super) fn nsenter(&self) -> anyhow::Result<Vec<String>> {
        Ok(vec!["nsenter".into(), format!("--net=/proc/{}/ns/net", self.holder.id()?)])
    }

    /// Gives this namespace a link to `server`, with an `address` at this end.
    pub(super) fn join(
        &self,
        address: &str,
        server: &Self,
        server_address: &str,
    ) -> anyhow::Result<()> {
        let (name, peer) = (format!("to{}", self.holder.id()?), server.holder.id()?);
        let link = ["link", "add", &name, "type", "veth", "peer", "name", &name, "netns", &peer];
        self.run("ip", &link)?;
        for (end, own, other) in
            [(self, address, server_address), (server, server_address, address)]
        {
            end.run("ip", &["address", "add", own, "peer", other, "dev", &name])?;
            end.run("ip", &["link", "set", &name, "up"])?;
        }
        Ok(())
    }

    /// Drops all that comes from `address`. It is dropped on arrival, so the sender learns nothing.
    pub(super) fn drop_from(&self, address: &str) -> anyhow::Result<()> {
        self.run("nft", &[&format!("add element ip faults hosts {{ {address} }}")]).map(drop)
    }

    /// Drops for ever what comes on the present connections with `address`, and lets new ones be.
    pub(super) fn forget_connections(&self, address: &str) -> anyhow::Result<()> {
        let sockets = self.run("ss", &["-Htn", "state", "established", "dst", address])?;
        for socket in sockets.lines() {
            let mut ports =
                socket.split_whitespace().filter_map(|end| Some(end.split_once(':')?.1));
            let Some((own, other)) = ports.next().zip(ports.next()) else { continue };
            let element =
                format!("add element ip faults connections {{ {address} . {other} . {own} }}");
            self.run("nft", &[&element])?;
        }
        Ok(())
    }

    /// Ends every [`Self::drop_from`].
    pub(super) fn heal(&self) -> anyhow::Result<()> {
        self.run("nft", &["flush set ip faults hosts"]).map(drop)
    }

    pub(super) fn dropped_packets(&self) -> anyhow::Result<u64> {
        let rules = self.run("nft", &["list chain ip faults input"])?;
        let counts = rules.split("packets ").skip(1).filter_map(|rest| rest.split(' ').next());
        Ok(counts.map(str::parse::<u64>).sum::<Result<_, _>>()?)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> anyhow::Result<String> {
        let mut command = system::command(program);
        command.args(arguments);
        system::run(&mut system::wrap(&self.nsenter()?, command))
    }
}
