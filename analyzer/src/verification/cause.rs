//! Why a launch's result differs.

use gpucollect_digest::log::StepId;

use super::elements::{Place, Wrong};
use super::recording::Use;
use super::scan::{Input, Suspect};
use crate::trace::Kernel;

#[derive(Debug, Clone)]
pub struct Difference {
    /// 1, unless the reference is at fault.
    pub side: usize,
    pub at: Launch,
    /// What was written.
    pub output: Variable,
    pub error: Option<f64>,
    pub cause: Cause,
    /// The input that is to blame, for the causes that have one.
    pub input: Option<Variable>,
}

#[derive(Debug, Clone)]
pub struct Launch {
    pub process: usize,
    pub rank: Option<u32>,
    /// `None` for a copy to the host.
    pub kernel: Option<Kernel>,
    pub number: u64,
    /// In the port: its id, and how many launches of any kernel came before it.
    pub id: StepId,
    pub position: u64,
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: Option<String>,
    pub bytes: u64,
    pub argument: Option<u32>,
    pub place: Option<Place>,
    pub is_temporary: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The inputs agree.
    Kernel,
    /// The same, and the port leaves an element alone that the reference writes.
    NotWritten,
    /// The device has an old copy of the input.
    Stale,
    /// The device has never been given the input.
    Uninitialised,
    /// The input differs for a reason that we do not see.
    Input,
    /// The same input gives one variant different results.
    Race,
    /// One variant gives the kernel a different input in each run.
    Unrepeatable,
    Drift,
    /// It is a copy to the host, so we know no more.
    Unseen,
}

impl Launch {
    pub fn of(process: usize, used: Use, port: Use) -> Self {
        let earlier = port.process.steps.iter().take_while(|step| step.id != port.step.id);
        Self {
            process,
            rank: used.process.rank,
            kernel: used.kernel().cloned(),
            number: used.step.launch,
            id: port.step.id,
            position: earlier.filter(|step| step.kernel.is_some()).count() as u64,
        }
    }
}

impl Variable {
    pub fn of(pair: [Use; 2], side: usize, place: Option<Place>) -> Self {
        let [own, other] = [side, 1 - side].map(|side| pair[side].buffer());
        let name = own.name.clone().or_else(|| other.name.clone());
        Self {
            name,
            bytes: own.bytes,
            argument: own.argument,
            place,
            is_temporary: own.is_temporary,
        }
    }
}

/// `inputs` are those that a close look found wrong, and `unsteady` is the side that differs from
/// itself there.
pub fn explain(
    suspect: &Suspect,
    wrong: Option<Wrong>,
    inputs: &[(&Input, Wrong)],
    unsteady: Option<(usize, &Suspect)>,
) -> Difference {
    let blamed = inputs
        .iter()
        .filter_map(|&(input, seen)| Some((blame(suspect, input, seen)?, input, seen)));
    let blamed = blamed.min_by_key(|&((rank, ..), ..)| rank);
    let input =
        blamed.map(|((_, _, side), input, seen)| Variable::of(input.pair, side, Some(seen.place)));
    let (cause, side, input) = match (unsteady, blamed) {
        _ if suspect.is_drift => (Cause::Drift, 1, None),
        // What the host's heap held before is no seed.
        (_, Some(((_, cause @ (Cause::Stale | Cause::Uninitialised), side), ..)))
            if unsteady.is_none_or(|it| !it.1.is_certain) =>
        {
            (cause, side, input)
        }
        (Some((side, own)), _) => match own
            .inputs
            .iter()
            .find(|it| it.pair[0].place != own.pair[0].place || !own.is_certain)
        {
            Some(input) => (Cause::Unrepeatable, side, Some(Variable::of(input.pair, 0, None))),
            None if own.pair[0].kernel().is_none() => (Cause::Unrepeatable, side, None),
            None => (Cause::Race, side, None),
        },
        (None, Some(((_, cause, side), ..))) => (cause, side, input),
        (None, None) if suspect.pair[1].kernel().is_none() => (Cause::Unseen, 1, None),
        (None, None) if wrong.is_some_and(|it| !it.is_changed[1]) => (Cause::NotWritten, 1, None),
        (None, None) => (Cause::Kernel, 1, None),
    };
    Difference {
        side,
        at: Launch::of(suspect.process, suspect.pair[side], suspect.pair[1]),
        output: Variable::of(suspect.pair, side, wrong.map(|wrong| wrong.place)),
        error: wrong.map_or(Some(suspect.error).filter(|it| it.is_finite()), |wrong| wrong.error),
        cause,
        input,
    }
}

/// How likely a cause this input is, the likeliest lowest; which cause; and on which side.
fn blame(suspect: &Suspect, input: &Input, seen: Wrong) -> Option<(u8, Cause, usize)> {
    // A kernel that overwrites an array need not care what it held.
    let is_written = input.pair[0].is_written() != Some(false);
    let is_output = input.pair[1].place == suspect.pair[1].place;
    let on_device =
        |side: usize| input.pair[side].step.ending.is_some_and(|ending| ending.on_device);
    let is_stale = |side: usize| {
        let only_other_changed =
            input.changed_since.is_some_and(|changed| !changed[side] && changed[1 - side]);
        on_device(side)
            && !input.pair[side].buffer().is_temporary
            && (seen.is_right_on_host[side] || only_other_changed)
    };
    if let Some(side) = [1, 0].into_iter().find(|&side| seen.is_unwritten[side] && on_device(side))
    {
        // Only a kernel that both variants share shows, by its result, that it read the array.
        let is_shared = input.pair[0].kernel() == input.pair[1].kernel();
        let is_new = input.changed_since.is_none_or(|changed| changed.contains(&true));
        return (is_shared || !is_written).then_some((
            if is_written || !is_new { 4 } else { 2 },
            Cause::Uninitialised,
            side,
        ));
    }
    match [1, 0].into_iter().find(|&side| is_stale(side)) {
        Some(side) => Some((u8::from(input.changed_since == Some([false; 2])), Cause::Stale, side)),
        None => (!is_written || is_output && !suspect.is_certain).then_some((3, Cause::Input, 1)),
    }
}
