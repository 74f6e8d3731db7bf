//! The two threads that write and reclaim in the background.

use std::io;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use sessile_ownership::{Budget, Job};

/// One thread that spills and one that reclaims, for all spaces of a budget. Dropping this ends
/// them, after the job in hand.
pub struct Workers(Vec<(Sender<Order>, JoinHandle<()>)>);

#[derive(PartialEq, Eq)]
enum Order {
    Run,
    Stop,
}

impl Workers {
    /// Starts the threads and makes them the budget's waker.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn start(budget: &Budget) -> io::Result<Self> {
        let mut workers = Self(Vec::new());
        for (job, name) in [(Job::Spill, "sessile-spill"), (Job::Reclaim, "sessile-reclaim")] {
            // A budget asks for a job again only once it has begun, so at most two orders wait.
            let (orders, inbox) = crossbeam_channel::unbounded();
            let budget = budget.clone();
            let thread = thread::Builder::new().name(name.into()).spawn(move || {
                inbox.iter().take_while(|order| *order == Order::Run).for_each(|_| budget.run(job));
            })?;
            workers.0.push((orders, thread));
        }
        let orders: Vec<_> = workers.0.iter().map(|(orders, _)| orders.clone()).collect();
        budget.set_waker(move |job| _ = orders[job as usize].send(Order::Run));
        Ok(workers)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for (orders, thread) in self.0.drain(..) {
            _ = orders.send(Order::Stop);
            _ = thread.join();
        }
    }
}
