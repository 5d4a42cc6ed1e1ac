//! Messages as lines on standard input and output.
//!
//! rmcp's own transport leaves a request unanswered if it cannot parse it, and would turn a script's `input` into a
//! tree outside any budget, with its keys sorted. This one answers, and leaves `input` as text for the sandbox.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use rmcp::model::{ClientJsonRpcMessage, GetExtensions, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

const MOST_MESSAGE_BYTES: usize = 32 << 20;
/// A client that reads nothing holds the server up once this many replies are waiting.
const MOST_UNREAD_REPLIES: usize = 1024;

/// What a request had on the wire. It travels among the request's extensions.
#[derive(Clone, Default)]
pub struct Arrival {
    pub bytes: usize,
    /// The JSON of a tool's `input` argument, in whose place the request has null.
    pub input: Option<Vec<u8>>,
}

/// A message, or the answer to a line that is none.
type Received = Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>>;

pub struct Lines {
    incoming: mpsc::Receiver<Received>,
    outgoing: Option<SyncSender<Vec<u8>>>,
    writer: Option<JoinHandle<io::Result<()>>>,
}

impl Lines {
    pub fn of_process() -> io::Result<Lines> {
        let (received, incoming) = mpsc::channel(1);
        thread::Builder::new().spawn(move || {
            let mut input = io::stdin().lock();
            while let Ok(Some(message)) = read(&mut input) {
                if received.blocking_send(message).is_err() {
                    break;
                }
            }
        })?;
        let (outgoing, lines) = sync_channel::<Vec<u8>>(MOST_UNREAD_REPLIES);
        let writer = thread::Builder::new()
            .spawn(|| lines.into_iter().try_for_each(|line| io::stdout().write_all(&line)))?;
        Ok(Lines { incoming, outgoing: Some(outgoing), writer: Some(writer) })
    }

    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        let sent = self.outgoing.as_ref().and_then(|lines| lines.send(line).ok());
        sent.ok_or(io::ErrorKind::BrokenPipe.into())
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + 'static {
        std::future::ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match self.incoming.recv().await? {
                Ok(message) => return Some(message),
                Err(refusal) => self.write(&refusal).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing = None;
        self.writer.take().map_or(Ok(()), |writer| writer.join().expect("writing does not panic"))
    }
}

/// The next line that is not blank, or `None` at the end.
fn read(input: &mut impl BufRead) -> io::Result<Option<Received>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        if input.take(MOST_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    if line.len() <= MOST_MESSAGE_BYTES || line.ends_with(b"\n") {
        return Ok(Some(parse(&line)));
    }
    // Some clients write the id last.
    let id = id_of(line.chain(&mut *input).take(8 * MOST_MESSAGE_BYTES as u64));
    input.skip_until(b'\n')?;
    let reason = format!("the message is larger than {}MiB", MOST_MESSAGE_BYTES >> 20);
    Ok(Some(Err(Box::new(ServerJsonRpcMessage::error(ErrorData::invalid_request(reason, None), id)))))
}

fn parse(line: &[u8]) -> Received {
    let span = span_of_input(line);
    let parsed = match &span {
        Some(span) => serde_json::from_slice(&[&line[..span.start], b"null", &line[span.end..]].concat()),
        None => serde_json::from_slice(line),
    };
    let mut message = parsed.map_err(|error| {
        let refusal = if error.is_data() { ErrorData::invalid_request } else { ErrorData::parse_error };
        Box::new(ServerJsonRpcMessage::error(
            refusal(format!("cannot read the message: {error}"), None),
            id_of(line),
        ))
    })?;
    if let ClientJsonRpcMessage::Request(message) = &mut message {
        let arrival = Arrival { bytes: line.len(), input: span.map(|span| line[span].into()) };
        message.request.extensions_mut().insert(arrival);
    }
    Ok(message)
}

fn span_of_input(line: &[u8]) -> Option<Range<usize>> {
    #[derive(Deserialize)]
    struct Request<T> {
        params: Parameters<T>,
    }
    #[derive(Deserialize)]
    struct Parameters<T> {
        arguments: Arguments<T>,
    }
    #[derive(Deserialize)]
    struct Arguments<T> {
        input: T,
    }
    let input =
        serde_json::from_slice::<Request<Option<&RawValue>>>(line).ok()?.params.arguments.input?.get();
    let start = input.as_ptr().addr() - line.as_ptr().addr();
    Some(start..start + input.len())
}

/// Skips all else, whatever its size, depth or escapes.
fn id_of(message: impl Read) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
    }
    Some(Request::deserialize(&mut serde_json::Deserializer::from_reader(message)).ok()?.id)
}
