//! MPI, by standing in front of its C functions, at which every language's binding ends.
//!
//! Both `MPI_` and `PMPI_` names are hooked, as bindings use either, and only a thread's outermost
//! call is recorded. Each call goes on to wherever it was going, so other PMPI tools still see it.

mod abi;
mod call;
mod groups;
mod library;
mod polls;
mod requests;
mod signature;

use std::cell::{Cell, RefCell};
use std::mem::transmute;

use gpucollect_format::definition::{self, Definition, Site, SiteId};
use gpucollect_format::event::Mpi;
use gpucollect_format::mpi::Role;
use gpucollect_format::vocabulary::Model;

use crate::binding::{self, Binding, FAMILIES, Family, Frame};
use crate::guard::shielded;
use crate::local::per_thread;
use crate::table::Table;
use crate::{clock, config, definitions, journal, libraries, recorder, session};
use call::Call;
use library::Library;
use polls::Polls;
use requests::Requests;
use signature::{MOST_ARGUMENTS, Signature};

#[linkme::distributed_slice(FAMILIES)]
static FUNCTIONS: Family = Family {
    starts: &[c"MPI_", c"PMPI", c"mpi_"],
    members: &[c"MPI_Init", c"PMPI_Init", c"mpi_init_", c"mpi_init_f08_"],
    find: |name| signature::entry_point(name, before_call, before_fortran_call),
};

on_load!(Mpi, || journal::add(Definition::Mpi(definition::Mpi::Watched)));

/// A call of one function from one place.
struct CallSite {
    library: &'static Library,
    signature: &'static Signature,
    has_large_counts: bool,
    /// `None` for the library's calls of itself, of which only those that free a handle matter.
    id: Option<SiteId>,
}

struct Thread {
    is_in_call: Cell<bool>,
    /// What the hook hands to the wrapper: the site, and the function to call.
    called: Cell<Option<(&'static CallSite, usize)>>,
    /// The function that Fortran has called, and from where.
    from_fortran: Cell<Option<(u32, usize)>>,
    requests: RefCell<Requests>,
    polls: RefCell<Polls>,
}

per_thread! {
    static THREAD: Thread = const {
        Thread {
            is_in_call: Cell::new(false),
            called: Cell::new(None),
            from_fortran: Cell::new(None),
            requests: RefCell::new(Requests::new()),
            polls: RefCell::new(Polls::new()),
        }
    };
}

/// An error handler may leave a call that way.
pub fn note_long_jump() {
    THREAD.if_used().inspect(|thread| thread.is_in_call.set(false));
}

/// The C function will be called from the binding's library, which is no place in the program.
extern "C-unwind" fn before_fortran_call(binding: &'static Binding, frame: Frame) -> usize {
    shielded(|| {
        let (thread, function) = (THREAD.here(), signature::function_of(binding.member()));
        thread.from_fortran.set(Some((function, frame.return_address())));
    });
    binding.next()
}

extern "C-unwind" fn before_call(binding: &'static Binding, frame: Frame) -> usize {
    static SITES: Table<(usize, u32), Option<CallSite>> = Table::new();
    let is_wrapped = shielded(|| {
        let (thread, member) = (THREAD.here(), binding.member());
        let from_fortran =
            thread.from_fortran.take().filter(|it| it.0 == signature::function_of(member));
        let caller = from_fortran.map_or(frame.return_address(), |(_, address)| address);
        let define = || CallSite::define(binding, caller, thread.is_in_call.get());
        let site = SITES
            .get_or_insert_with(
                (binding::key(caller), member << 1 | u32::from(thread.is_in_call.get())),
                define,
            )
            .as_ref()?;
        if site.signature.function.role == Role::Free {
            // SAFETY: its one argument is null or points to the handle.
            unsafe {
                Some(frame.argument(0))
                    .filter(|&it| it != 0)
                    .inspect(|&it| groups::forget(site.library.abi.handle_at(it, 0)))
            };
        }
        site.id?;
        thread.called.set(Some((site, binding.next())));
        Some(())
    });
    if is_wrapped.flatten().is_some() { wrapper as *const () as usize } else { binding.next() }
}

impl CallSite {
    fn define(binding: &Binding, caller: usize, is_nested: bool) -> Option<Self> {
        config::get().enables(Model::Mpi).then_some(())?;
        let (signature, has_large_counts) = Signature::of_member(binding.member())?;
        let library = Library::behind(binding)?;
        let id = (!is_nested && !library.contains(caller)).then(|| {
            library.look_for_world();
            definitions::site(Site {
                role: Some(definition::Role::Call),
                model: Some(Model::Mpi),
                name: Some(signature.function.name.clone()),
                code: libraries::code_at(caller - 1),
                ..Site::default()
            })
        });
        Some(Self { library, signature, has_large_counts, id })
    }
}

type Word = usize;
type Function = unsafe extern "C-unwind" fn(
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
) -> i32;

/// Stands for any function: the words past its real arguments are only copied.
#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn wrapper(
    a: Word,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
    g: Word,
    h: Word,
    i: Word,
    j: Word,
    k: Word,
    l: Word,
    m: Word,
) -> i32 {
    /// An error handler may throw.
    struct Leave<'a>(&'a Cell<bool>);
    impl Drop for Leave<'_> {
        fn drop(&mut self) {
            self.0.set(false);
        }
    }
    let thread = THREAD.here();
    // SAFETY: the hook has just set it.
    let (site, next) = unsafe { thread.called.get().unwrap_unchecked() };
    let mut arguments: [Word; MOST_ARGUMENTS] = [a, b, c, d, e, f, g, h, i, j, k, l, m];
    // SAFETY: the hook has found the signature by the function's name.
    let mut call =
        unsafe { Call::new(site.library, site.signature, site.has_large_counts, &mut arguments) };
    let mut status = [0u64; 4];
    if call.get::<'S'>() == Some(site.library.abi.status_ignore) {
        call.set::<'S'>(status.as_mut_ptr() as usize);
    }
    thread.is_in_call.set(true);
    let _leave = Leave(&thread.is_in_call);
    let start_ns = match call.get::<'q'>() {
        None if session::running().is_some() => Some(clock::now()),
        requests => shielded(|| {
            if requests.is_some() {
                thread.requests.borrow_mut().note(&mut call);
            }
            recorder::now()
        }),
    };
    let [a, b, c, d, e, f, g, h, i, j, k, l, m] = call.arguments();
    // SAFETY: it is the function that was called, with the program's arguments.
    let result =
        unsafe { transmute::<usize, Function>(next)(a, b, c, d, e, f, g, h, i, j, k, l, m) };
    if let Some(start_ns) = start_ns {
        shielded(|| {
            let (end_ns, thread_id) = (clock::now().max(start_ns), recorder::thread());
            let event =
                Mpi { start_ns, end_ns, site: site.id, thread: thread_id, ..Mpi::default() };
            thread.record(&call, event, result == abi::SUCCESS);
        });
    }
    result
}

impl Thread {
    #[inline(always)]
    fn record(&self, call: &Call, mut event: Mpi, succeeded: bool) {
        let function = &call.signature.function;
        if function.role == Role::Init {
            crate::stack::with_room(|| call.library.look_for_world());
        }
        let mut polls = self.polls.borrow_mut();
        // A test of null requests succeeds at once, and is as much a poll as one that fails.
        let is_idle_test = || {
            let null = call.library.world().map(|world| world.null_request);
            call.get::<'f'>().and(call.get::<'q'>()).is_some()
                && self.requests.borrow().are_all(null)
        };
        if succeeded && (found_nothing(call) || is_idle_test()) {
            return polls.add(event);
        } else if !polls.is_empty() {
            event = polls.join(event);
            polls.flush_before(event.start_ns);
        }
        let Some(world) = call.library.world().filter(|_| succeeded) else {
            return recorder::emit(event);
        };
        if call.get::<'q'>().is_some() {
            self.requests.borrow().each(call, world, |request, source| {
                recorder::emit(Mpi { request: Some(request), source, ..event });
                (event.continues, event.calls) = (true, None);
            });
            if event.continues {
                return;
            }
        } else {
            call.describe(world, &mut event);
            // Addresses are a third of a record, and only serve to meet a device's. A window lasts.
            if !definitions::sees_device_data() && call.get::<'x'>().is_none() {
                (event.send_address, event.receive_address) = (None, None);
            }
            if call.integer::<'s'>() == Some(call.library.abi.any_source)
                && let Some((request, scope)) = event.request.zip(call.scope(world))
            {
                requests::note_wildcard(
                    request as usize,
                    scope.members(),
                    function.is_persistent(),
                );
            }
        }
        recorder::emit(event);
    }
}

#[inline(always)]
fn found_nothing(call: &Call) -> bool {
    call.result::<'f'>(0) == Some(0) || call.result::<'j'>(0).is_some_and(|count| count <= 0)
}
