//! The service over a router in this process.

mod conversation;
mod reads;

use std::time::Duration;

use async_trait::async_trait;
use chaski_router::{
    self as router, Address, History, Message, Outgoing, Receive, Registration, Router, Session,
    Update,
};
use chaski_tools::{MessagingTools, Shape, admitted_message};
use serde_json::json;

use crate::{Caller, Error, ErrorCode, Service, access::Act, is_operators_name, operator, wire::*};

const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How long a claim may wait for proof. A model may think, or a tool run, for hours.
const LONGEST_CLAIM: Duration = Duration::from_secs(86_400);

/// The [`Service`] over a router in this process. Clones share the router.
#[derive(Debug, Clone)]
pub struct Host {
    /// `None` if it only reads.
    router: Option<Router>,
    history: History,
}

impl Host {
    /// A host over a router that is running.
    pub fn new(router: Router) -> Self {
        Self { history: router.history().clone(), router: Some(router) }
    }

    /// A host over a store that cannot be written. It reads events, sends and attention, and finds
    /// sessions by name or address. Other calls fail with [`ErrorCode::ReadOnly`].
    pub fn read_only(history: History) -> Self {
        Self { router: None, history }
    }

    /// Refuses anyone but the operator while the limit `only_operator_decides` is on. A front end
    /// asks this before what the service has no call for, such as approving or setting limits.
    pub async fn check_may_decide(&self, caller: &Caller) -> Result<(), Error> {
        let only_operator = self.router()?.limits().await?.only_operator_decides;
        caller.may(Act::Decide { only_operator })
    }

    /// The session of the person who runs the agents, which is added if it is not live.
    pub async fn operator(&self) -> Result<Session, Error> {
        Ok(operator::session(self.router()?).await?)
    }

    async fn acting_as(&self, caller: &Caller, session: &Address) -> Result<Session, Error> {
        caller.may(Act::SpeakFor(session))?;
        Ok(self.router()?.session(session).await?)
    }

    async fn managing(&self, caller: &Caller, session: &Address) -> Result<Session, Error> {
        caller.may(Act::Manage(session))?;
        Ok(self.router()?.session(session).await?)
    }

    fn router(&self) -> Result<&Router, Error> {
        let why = "the store is read-only, and this call needs to write to it";
        self.router.as_ref().ok_or_else(|| ErrorCode::ReadOnly.because(why))
    }
}

#[async_trait]
impl Service for Host {
    async fn find(&self, caller: &Caller, request: Find) -> Result<Vec<SessionInfo>, Error> {
        caller.may(Act::Inspect)?;
        Ok(self.entries(request).await?.into_iter().map(Into::into).collect())
    }

    async fn register(&self, caller: &Caller, request: Register) -> Result<SessionInfo, Error> {
        caller.may(Act::Manage(&request.session))?;
        let name = request.name.map(not_the_operators).transpose()?;
        // So that the new session can write to the person.
        self.operator().await?;
        let mut new = Registration::new(request.session, request.class).detached();
        new = name.into_iter().fold(new, Registration::name);
        new = request.title.into_iter().fold(new, Registration::title);
        new = request.inbound.into_iter().fold(new, Registration::inbound);
        new = request.place.into_iter().fold(new, Registration::place);
        new = request.backend_id.into_iter().fold(new, Registration::backend_id);
        new = request.cursor.into_iter().fold(new, Registration::cursor);
        let capabilities = request.idle_signal.map(operator::capabilities);
        new = capabilities.into_iter().fold(new, Registration::capabilities);
        Ok(self.router()?.register(new).await?.entry().await?.into())
    }

    async fn update(&self, caller: &Caller, request: Change) -> Result<Option<SessionInfo>, Error> {
        let session = self.managing(caller, &request.session).await?;
        if session.generation() != request.generation {
            return Ok(None);
        }
        let mut update = match request.name {
            None => Update::new(),
            Some(name) if name.is_empty() => Update::new().clear_name(),
            Some(name) => Update::new().name(not_the_operators(name)?),
        };
        update = request.status.into_iter().fold(update, Update::status);
        update = request.class.into_iter().fold(update, Update::class);
        update = request.cursor.into_iter().fold(update, Update::cursor);
        Ok(session.update_if(request.version, update).await?.map(Into::into))
    }

    async fn reset_chain(&self, caller: &Caller, request: OfSession) -> Result<(), Error> {
        Ok(self.managing(caller, &request.session).await?.reset_chain().await?)
    }

    async fn new_holds(&self, caller: &Caller, request: OfSession) -> Result<Vec<Hold>, Error> {
        let session = self.managing(caller, &request.session).await?;
        let hold = |router::HeldMessage { message, code, .. }| Hold {
            id: message.id(),
            from: message.from().clone(),
            from_name: message.from_name().map(str::to_owned),
            code,
        };
        Ok(session.new_holds(Duration::ZERO).await?.into_iter().map(hold).collect())
    }

    async fn mailbox(&self, caller: &Caller, request: Look) -> Result<Mailbox, Error> {
        let session = self.acting_as(caller, &request.session).await?;
        let wanted = Receive::new().wait(Duration::from_millis(request.wait_ms).min(LONGEST_WAIT));
        let wanted = if request.waking_only { wanted.without_quiet() } else { wanted };
        let (seen, claims) = match request.wait_ms {
            0 => tokio::try_join!(session.peek(wanted), session.claims())?,
            _ => (session.peek(wanted).await?, session.claims().await?),
        };
        let messages = seen.messages().iter().map(|it| mail(it, request.longest_frame));
        let notices = seen.notices().iter().map(|notice| Mail {
            id: notice.id,
            is_notice: true,
            characters: notice.kind.to_string().chars().count(),
            frame: Some(notice.render()).filter(|frame| frame.len() <= request.longest_frame),
        });
        let claim = |router::OpenClaim { id, messages, is_quiet, note, .. }| Claim {
            id,
            messages,
            is_quiet,
            note,
        };
        Ok(Mailbox {
            waiting: messages.chain(notices).collect(),
            claims: claims.into_iter().map(claim).collect(),
        })
    }

    async fn message(&self, caller: &Caller, request: OfMessage) -> Result<Mail, Error> {
        let session = self.acting_as(caller, &request.session).await?;
        Ok(mail(&admitted_message(&session, request.id).await?, usize::MAX))
    }

    async fn claim(&self, caller: &Caller, request: Take) -> Result<Option<u64>, Error> {
        let session = self.acting_as(caller, &request.session).await?;
        let (count, time) = (request.ids.len(), self.router()?.limits().await?.max_ttl);
        let wanted = Receive::new().only(request.ids).note(request.note);
        let taken = session.receive(wanted.ack_within(time.min(LONGEST_CLAIM))).await?;
        if taken.messages().len() + taken.notices().len() < count {
            session.put_back(&taken).await?;
            return Ok(None);
        }
        Ok(taken.claim())
    }

    async fn replace_note(&self, caller: &Caller, request: NewNote) -> Result<bool, Error> {
        let session = self.acting_as(caller, &request.session).await?;
        Ok(session.replace_note(request.claim, &request.old, &request.new).await?)
    }

    async fn conclude(&self, caller: &Caller, request: Conclusion) -> Result<(), Error> {
        let session = self.acting_as(caller, &request.session).await?;
        let verdict = match request.verdict {
            Verdict::Delivered => router::Verdict::Delivered,
            Verdict::Unseen => router::Verdict::Unseen,
            Verdict::Dropped => router::Verdict::Dropped,
            Verdict::Uncertain => router::Verdict::Uncertain,
        };
        let was_open = match request.claim {
            Some(claim) => session.conclude(claim, verdict).await?,
            None => false,
        };
        if !was_open && request.verdict == Verdict::Delivered && !request.messages.is_empty() {
            session.ack_ids(&request.messages).await?;
        }
        Ok(())
    }

    async fn ask(&self, caller: &Caller, Ask { to, draft }: Ask) -> Result<Asked, Error> {
        let (session, question) = self.prepare(caller, draft, |it| Outgoing::to(to, it)).await?;
        Ok(session.ask(question).await?.into())
    }

    async fn broadcast(&self, caller: &Caller, request: Broadcast) -> Result<Vec<Receipt>, Error> {
        let address = |body| Outgoing::broadcast(request.audience.into(), body);
        let (session, outgoing) = self.prepare(caller, request.draft, address).await?;
        Ok(session.broadcast(outgoing).await?.into_iter().map(Into::into).collect())
    }

    async fn gather(&self, caller: &Caller, request: Broadcast) -> Result<Vec<Asked>, Error> {
        let address = |body| Outgoing::broadcast(request.audience.into(), body);
        let (session, question) = self.prepare(caller, request.draft, address).await?;
        Ok(session.gather(question).await?.into_iter().map(Into::into).collect())
    }

    async fn withdraw(&self, caller: &Caller, request: Withdraw) -> Result<Receipt, Error> {
        Ok(self.take_back(caller, request).await?.into())
    }

    async fn decide(&self, caller: &Caller, request: Decide) -> Result<Receipt, Error> {
        Ok(self.carry_out(caller, request).await?.into())
    }

    async fn events(&self, caller: &Caller, request: EventQuery) -> Result<Events, Error> {
        caller.may(Act::ReadHistory)?;
        self.page_of_events(request).await
    }

    async fn sends(&self, caller: &Caller, request: SendQuery) -> Result<Sends, Error> {
        caller.may(Act::ReadHistory)?;
        Ok(self.history.sends(&request.into_filter()).await?.into())
    }

    async fn attention(&self, caller: &Caller) -> Result<Attention, Error> {
        caller.may(Act::ReadHistory)?;
        Ok(self.history.attention().await?.into())
    }

    async fn call_tool(&self, caller: &Caller, request: ToolCall) -> Result<ToolResult, Error> {
        let session = self.acting_as(caller, &request.session).await?;
        let tools = MessagingTools::new(session, Shape::Mcp).with_conversations();
        let call = json!({"name": request.name, "arguments": request.arguments});
        let prepared =
            tools.prepare(&call).await.map_err(|why| ErrorCode::BadInput.because(why))?;
        let (claim, messages) = prepared.claimed();
        Ok(ToolResult { result: prepared.result().clone(), claim, messages })
    }
}

fn not_the_operators(name: String) -> Result<String, Error> {
    match is_operators_name(&name) {
        true => Err(ErrorCode::BadInput.because("that name is the operator's; choose another")),
        false => Ok(name),
    }
}

fn mail(message: &Message, longest_frame: usize) -> Mail {
    let frame = (message.body().len() <= longest_frame).then(|| message.render());
    Mail {
        id: message.id(),
        is_notice: false,
        characters: message.body().chars().count(),
        frame: frame.filter(|frame| frame.len() <= longest_frame),
    }
}
