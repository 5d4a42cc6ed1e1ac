//! Giving each call its turn and its thread.

use std::sync::Arc;

use moonpen::{Budget, Canceller, Error, ErrorCode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{Semaphore, oneshot};

use super::description;
use super::options::Capacity;
use super::sessions::Sessions;
use super::tools::{self, RunArguments};
use super::transport::Arrival;
use super::workshop::Workshop;

/// The calls that are running or waiting have this many places. Each takes one, and one more for every `PLACE_BYTES`.
const PLACES: usize = 1024;
const PLACE_BYTES: usize = 256 << 10;

type Context = RequestContext<RoleServer>;

pub struct Server {
    workshop: Arc<Workshop>,
    sessions: Arc<Sessions>,
    places: Semaphore,
    threads: Semaphore,
    description: String,
}

impl Server {
    pub fn new(workshop: Workshop, capacity: Capacity) -> Server {
        let sessions = Arc::new(Sessions::new(capacity.sessions.into(), capacity.session_idle));
        tokio::spawn(sessions.clone().keep_expiring());
        Server {
            description: description::of(&workshop, &capacity),
            workshop: Arc::new(workshop),
            sessions,
            places: Semaphore::new(PLACES),
            threads: Semaphore::new(capacity.calls.into()),
        }
    }

    async fn work(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResult, Error> {
        let Arrival { bytes, input } = context.extensions.remove().unwrap_or_default();
        let _places = self.places.try_acquire_many(1 + (bytes / PLACE_BYTES) as u32).map_err(|_| {
            Error::exceeded(Budget::Queue, "too many calls are waiting; try again when some have ended")
        })?;
        if request.name == tools::CHECK {
            let arguments = tools::arguments(request.arguments)?;
            return self.on_thread(&context, |workshop| workshop.check(arguments)).await?;
        }
        let arguments: RunArguments = tools::arguments(request.arguments)?;
        let session = arguments.session.as_ref().map(|name| self.sessions.find_or_add(name)).transpose()?;
        let mut resting = unless_cancelled(&context, session.unwrap_or_default().lock_owned()).await?;
        let (begun, canceller) = oneshot::channel::<Canceller>();
        let running = self.on_thread(&context, move |workshop| {
            let result =
                workshop.run(arguments, input, &mut resting, |canceller| drop(begun.send(canceller)));
            // The session stays locked until nothing can cancel this call, which would hit the next one.
            (result, resting)
        });
        let cancelling = async {
            if let Ok(canceller) = canceller.await {
                context.ct.cancelled().await;
                canceller.cancel();
            }
            std::future::pending().await
        };
        tokio::select! {
            ran = running => ran?.0,
            never = cancelling => never,
        }
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        context: &Context,
        job: impl FnOnce(&Workshop) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let _thread = unless_cancelled(context, self.threads.acquire()).await?;
        let workshop = self.workshop.clone();
        let done = tokio::task::spawn_blocking(move || job(&workshop)).await;
        done.map_err(|_| Error::new(ErrorCode::Internal, "the call has ended after a panic"))
    }
}

async fn unless_cancelled<T>(context: &Context, turn: impl Future<Output = T>) -> Result<T, Error> {
    context.ct.run_until_cancelled(turn).await.ok_or_else(|| Error::new(ErrorCode::Cancelled, "cancelled"))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("moonpen", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list(self.workshop.can_write())))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match &*request.name {
            tools::RUN | tools::CHECK => {
                self.work(request, context).await.unwrap_or_else(|error| self.workshop.refuse(&error))
            }
            tools::DESCRIBE => CallToolResult::success(vec![ContentBlock::text(&self.description)]),
            _ => {
                let message =
                    format!("the tools are {}, {} and {}", tools::RUN, tools::CHECK, tools::DESCRIBE);
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        Ok(result.into())
    }
}
