//! A difference as the author of the port would want to hear it.

use super::cause::{Cause, Difference, Launch, Variable};
use super::elements::Place;
use super::repair::MissingUpdate;
use super::result::{Finding, FirstDifference, Kind};
use super::runner::Variant;
use crate::names;
use crate::trace::Model;
use crate::units::{self, count};

pub fn difference(
    variants: [&Variant; 2],
    difference: &Difference,
    update: Option<&MissingUpdate>,
) -> (FirstDifference, Finding) {
    let Difference { side, at, output, cause, input, .. } = difference;
    let (label, other) = (variants[*side].words(), variants[1 - side].words());
    let blamed = input.as_ref().unwrap_or(output);
    let (subject, written) = (blamed.words(), output.words());
    let starts = format!("{subject} is already different when it starts{}", blamed.near());
    let result = format!("{written} differs{}{}", output.near(), by(difference.error));
    let model = at.kernel.as_ref().and_then(|kernel| kernel.model);
    let (kind, why) = match cause {
        _ if let Some(update) = update => {
            let effect = if input.is_some() {
                starts
            } else {
                format!("Its arrays agree when it starts, but {result}")
            };
            (Kind::MissingUpdate, format!("{effect}. {}", stale_host(update)))
        }
        Cause::Stale => (
            Kind::MissingUpdate,
            format!(
                "{starts}: the host changed it after its last copy to the device. {}",
                upload(model, blamed)
            ),
        ),
        Cause::Uninitialised => (
            Kind::MissingUpdate,
            format!(
                "{starts}: nothing has written it on the device. {}",
                first_upload(model, blamed)
            ),
        ),
        Cause::Input => (
            Kind::WrongInput,
            format!(
                "{starts}, so look at the host code or kernel that last wrote it, at the size of its copies, and at which array is passed. If the kernel does not read that part, the kernel is wrong: {result}."
            ),
        ),
        Cause::Kernel => (
            Kind::WrongKernel,
            format!(
                "Its arrays agree when it starts, but {result}. So the kernel is wrong, or a number that is passed to it by value."
            ),
        ),
        Cause::NotWritten => (
            Kind::WrongKernel,
            format!(
                "{label} leaves {written} as it was{}, where {other} writes it. Look at the kernel's bounds and at what it is given.",
                output.near()
            ),
        ),
        Cause::Race => (
            Kind::Nondeterministic,
            format!(
                "{label} differs from itself between two runs: from the same arrays it makes another {written}. Look for a race, such as a missing `reduction`, `private` or `atomic`."
            ),
        ),
        Cause::Unrepeatable => (
            Kind::Nondeterministic,
            format!(
                "{label} differs from itself between two runs, already in {}. Look for a seed, a clock, memory that is read before it is written, or an earlier race.",
                blamed.words()
            ),
        ),
        Cause::Drift => (
            Kind::RoundingGrowth,
            format!(
                "Rounding has grown step by step until {result}. Run fewer steps, or say with `--tolerance` what is acceptable."
            ),
        ),
        Cause::Unseen => (
            Kind::WrongCopy,
            format!(
                "{result}. Only copies are compared there, so any kernel before it may be the cause."
            ),
        ),
    };
    let message = format!("The results part at {}. {}", at.words(), capital(&why));
    let variable = update.map_or(blamed, |update| &update.variable);
    let finding = finding(kind, update.map_or(at, |update| &update.at), variable, message);
    (first(&variants[*side].label, at, blamed, difference.error), finding)
}

/// For a port whose kernels all agree, and whose host goes wrong.
pub fn missing_update(port: &Variant, update: &MissingUpdate) -> (FirstDifference, Finding) {
    let label = port.words();
    let message = format!(
        "The kernels agree, but what {label} prints or does next does not. {}",
        stale_host(update)
    );
    let mut first = first(&port.label, &update.at, &update.variable, None);
    first.launch = first.launch.filter(|_| update.is_exact);
    (first, finding(Kind::MissingUpdate, &update.at, &update.variable, message))
}

fn first(
    label: &str,
    at: &Launch,
    variable: &Variable,
    relative_error: Option<f64>,
) -> FirstDifference {
    let location = at.kernel.as_ref().map(|kernel| kernel.location.clone()).unwrap_or_default();
    FirstDifference {
        variant: label.into(),
        rank: at.rank,
        kernel: at.name(),
        launch: Some(at.number),
        variable: variable.name.clone(),
        element: variable
            .place
            .and_then(|it| if let Place::Element(index) = it { Some(index) } else { None }),
        file: location.file,
        line: location.line,
        relative_error,
    }
}

fn finding(kind: Kind, at: &Launch, variable: &Variable, message: String) -> Finding {
    let FirstDifference { kernel, variable, file, line, .. } = first("", at, variable, None);
    Finding { kind, variable, kernel, file, line, message }
}

fn stale_host(MissingUpdate { variable, at, is_exact, is_upload }: &MissingUpdate) -> String {
    let (name, words) = (variable.code(), variable.words());
    let launch = if *is_exact { at.words() } else { at.kernel_words() };
    let model = at.kernel.as_ref().and_then(|kernel| kernel.model);
    if *is_upload {
        let fix = if variable.is_temporary {
            first_upload(model, variable)
        } else {
            upload(model, variable)
        };
        return format!(
            "The device lacks what the host has in {words} at {launch}, and copying it there puts the result right. {fix}"
        );
    }
    let fix = match (model, variable.is_temporary) {
        (Some(Model::Openacc), true) => format!("Use `copy({name})` there."),
        (Some(Model::Openacc), false) => format!("Add `acc update self({name})` after it."),
        (_, true) => format!("Use `map(tofrom: {name})` there."),
        (_, false) => format!("Add `target update from({name})` after it."),
    };
    format!(
        "The host reads {words} without fetching what {launch} wrote, and copying it back puts the result right. {fix}"
    )
}

fn upload(model: Option<Model>, variable: &Variable) -> String {
    match model {
        Some(Model::Openmp) => format!("Add `target update to({})`.", variable.code()),
        Some(Model::Openacc) => format!("Add `acc update device({})`.", variable.code()),
        _ => "Add a `clEnqueueWriteBuffer`.".into(),
    }
}

fn first_upload(model: Option<Model>, variable: &Variable) -> String {
    let name = variable.code();
    match model {
        Some(Model::Openmp) if variable.is_temporary => {
            format!("Use `map(tofrom: {name})` or `map(to: {name})`.")
        }
        Some(Model::Openmp) => {
            format!("Map all of it with `to`, or add `target update to({name})`.")
        }
        Some(Model::Openacc) => {
            format!("Use `copyin({name})`, or add `acc update device({name})`.")
        }
        _ => upload(model, variable),
    }
}

fn capital(text: &str) -> String {
    units::sentence(text.trim_end_matches('.'))
}

fn by(error: Option<f64>) -> String {
    error.map_or(", where one of them is not finite".into(), |error| {
        format!(", by {}", relative(error))
    })
}

/// A share from a thousandth up, and below that a power of ten.
pub fn relative(error: f64) -> String {
    if error >= 1e-3 {
        units::share(error)
    } else if error == 0.0 {
        "0".into()
    } else {
        format!("{error:.0e}")
    }
}

impl Launch {
    fn name(&self) -> Option<String> {
        self.kernel.as_ref().map(names::readable)
    }

    fn kernel_words(&self) -> String {
        let location = self.kernel.as_ref().map(|kernel| &kernel.location);
        let place = location.and_then(|it| {
            Some(format!(" ({}:{})", it.file.as_ref()?.rsplit('/').next()?, it.line?))
        });
        format!("`{}`{}", self.name().unwrap_or_default(), place.unwrap_or_default())
    }

    fn words(&self) -> String {
        let rank = self.rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
        match self.kernel {
            Some(_) => format!("launch {} of {}{rank}", count(self.number), self.kernel_words()),
            None => format!("copy {} to the host{rank}", count(self.number)),
        }
    }
}

impl Variable {
    fn words(&self) -> String {
        match (&self.name, self.argument) {
            (Some(name), _) => format!("`{name}`"),
            (None, Some(index)) => {
                format!("the array of {} that is argument {index}", units::bytes(self.bytes))
            }
            (None, None) => format!("an array of {}", units::bytes(self.bytes)),
        }
    }

    fn code(&self) -> &str {
        self.name.as_deref().unwrap_or("…")
    }

    fn near(&self) -> String {
        match self.place {
            Some(_) if self.bytes <= 8 => String::new(),
            Some(Place::Element(index)) => format!(", near element {}", count(index)),
            Some(Place::Byte(offset)) => format!(", near byte {}", count(offset)),
            None => String::new(),
        }
    }
}
