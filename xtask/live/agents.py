"""How each agent is started and set up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Agent:
    name: str
    headless: str
    bypass: str
    resume: str
    without_transcript: str
    # Variables and flags under which it cuts a tool's result to a few hundred tokens.
    cutting: tuple[str, str]
    hooks_file: str
    # What its screen shows once it takes a prompt.
    ready: str

    @property
    def other(self) -> "Agent":
        return CODEX if self is CLAUDE else CLAUDE


CLAUDE = Agent(
    name="claude",
    headless="claude -p",
    bypass="--dangerously-skip-permissions",
    resume="--resume",
    without_transcript="--no-session-persistence",
    cutting=("MAX_MCP_OUTPUT_TOKENS=300", ""),
    hooks_file=".claude/settings.json",
    ready="mode on|permissions on",
)
CODEX = Agent(
    name="codex",
    headless="codex exec",
    bypass="--dangerously-bypass-approvals-and-sandbox",
    resume="resume",
    without_transcript="--ephemeral",
    cutting=("", "-c tool_output_token_limit=300"),
    hooks_file=".codex/hooks.json",
    ready=r"for shortcuts",
)
AGENTS = {agent.name: agent for agent in (CLAUDE, CODEX)}
