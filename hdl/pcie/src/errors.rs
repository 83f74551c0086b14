//! Which status bits an error sets, and which message it sends.

use nearbank_kit::prelude::*;

record! {
    /// What was wrong with a request that came in. Each lasts a cycle.
    pub(crate) struct RequestErrors {
        malformed: bool,
        unsupported: bool,
        aborted: bool,
        poisoned: bool,
        /// No completion tells the requester of it.
        is_posted: bool,
    }
}

record! {
    /// What was wrong with a completion that came in, or did not.
    pub(crate) struct CompletionErrors {
        unexpected: bool,
        unsupported: bool,
        aborted: bool,
        poisoned: bool,
    }
}

record! {
    /// The host's enables.
    pub(crate) struct Reporting {
        parity_errors: bool,
        system_errors: bool,
        non_fatal: bool,
        fatal: bool,
        unsupported: bool,
    }
}

record! {
    /// Bits to set in the Status and the Device Status registers.
    pub(crate) struct Flags {
        status: Bits<16>,
        device_status: Bits<4>,
    }
}

record! {
    /// The error bits of the Status register.
    struct Status {
        below: Bits<8>,
        master_data_parity_error: bool,
        between: Bits<2>,
        signaled_target_abort: bool,
        received_target_abort: bool,
        received_master_abort: bool,
        signaled_system_error: bool,
        detected_parity_error: bool,
    }
}

record! {
    /// Those of the Device Status register.
    struct DeviceStatus {
        correctable: bool,
        non_fatal: bool,
        fatal: bool,
        unsupported_request: bool,
    }
}

/// Role-based error reporting, without Advanced Error Reporting. Latency 1.
///
/// A malformed TLP is fatal. An error that a completion or an AXI response passes on is advisory: it counts as
/// correctable, and sends nothing. So does an unexpected completion. The rest are non-fatal.
#[derive(LogicBlock, Default)]
pub(crate) struct ErrorLog {
    pub clock: Signal<In, Clock>,
    pub reset: Signal<In, bool>,
    pub request: Signal<In, RequestErrors>,
    pub completion: Signal<In, CompletionErrors>,
    pub timed_out: Signal<In, bool>,
    pub reporting: Signal<In, Reporting>,
    pub flags: Signal<Out, Flags>,
    /// Send ERR_FATAL.
    pub fatal: Signal<Out, bool>,
    /// Send ERR_NONFATAL.
    pub non_fatal: Signal<Out, bool>,
    status: ControlDelay<Status, 1>,
    device_status: ControlDelay<DeviceStatus, 1>,
    sends_fatal: DFF<bool>,
    sends_non_fatal: DFF<bool>,
    is_lost: Signal<Local, bool>,
    is_refused: Signal<Local, bool>,
    is_non_fatal: Signal<Local, bool>,
}

impl Logic for ErrorLog {
    named_block!();

    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, status, device_status, sends_fatal, sends_non_fatal);
        self.is_refused.next =
            self.request.val().unsupported || self.request.val().aborted || self.request.val().poisoned;
        self.is_lost.next = self.is_refused.val() && self.request.val().is_posted;
        self.is_non_fatal.next = self.is_lost.val() || self.timed_out.val();

        self.device_status.reset.next = self.reset.val();
        self.device_status.d.next.correctable = (self.is_refused.val() && !self.request.val().is_posted)
            || self.completion.val().unexpected
            || self.completion.val().poisoned;
        self.device_status.d.next.non_fatal = self.is_non_fatal.val();
        self.device_status.d.next.fatal = self.request.val().malformed;
        self.device_status.d.next.unsupported_request = self.request.val().unsupported;

        self.status.reset.next = self.reset.val();
        self.status.d.next.below = 0.into();
        self.status.d.next.master_data_parity_error =
            self.completion.val().poisoned && self.reporting.val().parity_errors;
        self.status.d.next.between = 0.into();
        self.status.d.next.signaled_target_abort = self.request.val().aborted;
        self.status.d.next.received_target_abort = self.completion.val().aborted;
        self.status.d.next.received_master_abort = self.completion.val().unsupported;
        self.status.d.next.signaled_system_error =
            self.reporting.val().system_errors && (self.request.val().malformed || self.is_non_fatal.val());
        self.status.d.next.detected_parity_error = self.request.val().poisoned || self.completion.val().poisoned;

        self.sends_fatal.d.next = self.request.val().malformed
            && (self.reporting.val().fatal || self.reporting.val().system_errors)
            && !self.reset.val();
        self.sends_non_fatal.d.next = self.is_non_fatal.val()
            && (self.reporting.val().system_errors
                || (self.reporting.val().non_fatal
                    && (self.timed_out.val() || self.reporting.val().unsupported || !self.request.val().unsupported)))
            && !self.reset.val();

        self.flags.next.status = self.status.q.val().into();
        self.flags.next.device_status = self.device_status.q.val().into();
        self.fatal.next = self.sends_fatal.q.val();
        self.non_fatal.next = self.sends_non_fatal.q.val();
    }
}
