//! The signals that ask a command to stop. Once they are listened for, none is lost between two waits.

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

#[derive(PartialEq)]
#[cfg_attr(windows, expect(dead_code, reason = "Windows has only Ctrl-C"))]
pub enum Interrupt {
    CtrlC,
    Terminate,
    HangUp,
}

impl Interrupts {
    /// Waits for one, and says whether it was Ctrl-C.
    pub async fn next(&mut self) -> bool {
        self.which().await == Interrupt::CtrlC
    }
}

#[cfg(unix)]
pub struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
    /// None under `nohup`, which ignores the signal. Listening for it would stop the command after all.
    hangup: Option<Signal>,
}

#[cfg(unix)]
impl Interrupts {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: (!is_ignored(libc::SIGHUP)).then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    pub async fn which(&mut self) -> Interrupt {
        tokio::select! {
            _ = self.interrupt.recv() => Interrupt::CtrlC,
            _ = self.terminate.recv() => Interrupt::Terminate,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Interrupt::HangUp,
        }
    }
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads the present one into it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
pub struct Interrupts(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Interrupts {
    pub fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn which(&mut self) -> Interrupt {
        self.0.recv().await.map_or(Interrupt::Terminate, |()| Interrupt::CtrlC)
    }
}
