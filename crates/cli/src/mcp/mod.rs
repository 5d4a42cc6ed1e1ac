//! `moonpen mcp`
//!
//! One thread speaks the protocol and never runs Lua. Each call runs on a thread of its own, so the system shares the
//! cores among them and a runaway holds up only the later calls of its own session.

mod description;
mod excerpt;
mod options;
mod reply;
mod server;
mod sessions;
mod tools;
mod transport;
mod workshop;

use moonpen::{Error, ErrorCode};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use options::Options;
use server::Server;
use transport::Lines;
use workshop::Workshop;

/// Serves one client until it closes standard input.
pub fn serve(options: Options) -> Result<(), Error> {
    let workshop = Workshop::new(options.sandbox, options.reply)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(broken)?;
    let served = runtime.block_on(async {
        let server = Server::new(workshop, options.capacity);
        match server.serve(Lines::of_process().map_err(broken)?).await {
            Ok(service) => service.waiting().await.map(drop).map_err(broken),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(broken(error)),
        }
    });
    // Nobody is left to answer, so calls that are still running are not waited for.
    runtime.shutdown_background();
    served
}

fn broken(error: impl std::error::Error) -> Error {
    Error::new(ErrorCode::HostError, format!("cannot serve: {error}"))
}
