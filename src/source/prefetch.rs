//! Runs tasks in parallel, and gives their items in the tasks' order, in bounded memory.

use crate::runtime::CancelToken;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Instant;

/// The earliest task may queue this share of the budget, whatever the others hold. So it is never held up by them.
const FIRST_TASK_SHARE: usize = 4;

pub enum Next<T> {
    Item(T),
    /// Nothing came in time.
    Pending,
    End,
}

pub struct Prefetch<T> {
    tasks: usize,
    budget: usize,
    state: Mutex<QueueSet<T>>,
    has_item: Condvar,
    has_room: Condvar,
    has_new_first: Condvar,
    pub cancel: CancelToken,
}

struct QueueSet<T> {
    /// One for each task that has started and is not used up, from `first`.
    queues: VecDeque<Queue<T>>,
    first: usize,
    bytes: usize,
    is_sender_waiting: bool,
}

struct Queue<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
    is_done: bool,
    is_first: Arc<AtomicBool>,
}

impl<T> Prefetch<T> {
    pub fn new(tasks: usize, budget: usize) -> Self {
        let state = QueueSet { queues: VecDeque::new(), first: 0, bytes: 0, is_sender_waiting: false };
        Prefetch {
            tasks,
            budget,
            state: Mutex::new(state),
            has_item: Condvar::new(),
            has_room: Condvar::new(),
            has_new_first: Condvar::new(),
            cancel: CancelToken::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, QueueSet<T>> {
        self.state.lock().expect("no holder panics")
    }

    /// Gives the calling thread the next task, if there is one.
    pub fn start_task(&self) -> Option<Task<'_, T>> {
        let mut state = self.state();
        let number = state.first + state.queues.len();
        if number == self.tasks || self.cancel.is_cancelled() {
            return None;
        }
        let is_first = Arc::new(AtomicBool::new(state.queues.is_empty()));
        state.queues.push_back(Queue { items: VecDeque::new(), bytes: 0, is_done: false, is_first: is_first.clone() });
        Some(Task { prefetch: self, number, is_first })
    }

    pub fn next(&self, deadline: Instant) -> Next<T> {
        let mut state = self.state();
        while state.first < self.tasks {
            if let Some(queue) = state.queues.front_mut() {
                if let Some((item, bytes)) = queue.items.pop_front() {
                    queue.bytes -= bytes;
                    state.bytes -= bytes;
                    self.wake_senders(&mut state);
                    return Next::Item(item);
                }
                if queue.is_done {
                    state.queues.pop_front();
                    state.first += 1;
                    if let Some(queue) = state.queues.front() {
                        queue.is_first.store(true, Ordering::Relaxed);
                        self.has_new_first.notify_all();
                    }
                    self.wake_senders(&mut state);
                    continue;
                }
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Next::Pending };
            state = self.has_item.wait_timeout(state, left).expect("no holder panics").0;
        }
        Next::End
    }

    /// Waking them costs the taker's time, so it is put off until there is a good deal of room.
    fn wake_senders(&self, state: &mut QueueSet<T>) {
        let low_water = self.budget / FIRST_TASK_SHARE / 2;
        let is_first_short = state.queues.front().is_some_and(|queue| !queue.is_done && queue.bytes <= low_water);
        let has_room_for_others = state.queues.len() > 1 && state.bytes <= self.budget / 8 * 7;
        if state.is_sender_waiting && (is_first_short || has_room_for_others) {
            state.is_sender_waiting = false;
            self.has_room.notify_all();
        }
    }

    /// Makes every task's sending fail.
    pub fn cancel(&self) {
        let _state = self.state();
        self.cancel.cancel();
        self.has_room.notify_all();
        self.has_new_first.notify_all();
    }
}

/// Dropping it says that the task has no more items.
pub struct Task<'a, T> {
    pub prefetch: &'a Prefetch<T>,
    pub number: usize,
    /// Set once all earlier tasks' items have been taken.
    pub is_first: Arc<AtomicBool>,
}

impl<T> Task<'_, T> {
    /// Waits until all earlier tasks' items have been taken. Returns whether items are still wanted.
    pub fn wait_until_first(&self) -> bool {
        let prefetch = self.prefetch;
        let is_wanted = || !prefetch.cancel.is_cancelled();
        let waited =
            prefetch.has_new_first.wait_while(prefetch.state(), |state| state.first < self.number && is_wanted());
        drop(waited.expect("no holder panics"));
        is_wanted()
    }

    /// Waits for room, and queues an item that takes `bytes` of the budget. Returns whether items are still wanted.
    pub fn send(&self, item: T, bytes: usize) -> bool {
        let prefetch = self.prefetch;
        let mut state = prefetch.state();
        while !prefetch.cancel.is_cancelled() {
            let place = self.number - state.first;
            let has_room = if place == 0 {
                state.queues[0].bytes < prefetch.budget / FIRST_TASK_SHARE
            } else {
                state.bytes < prefetch.budget
            };
            if has_room {
                state.bytes += bytes;
                state.queues[place].bytes += bytes;
                state.queues[place].items.push_back((item, bytes));
                if place == 0 {
                    prefetch.has_item.notify_one();
                }
                return true;
            }
            state.is_sender_waiting = true;
            state = prefetch.has_room.wait(state).expect("no holder panics");
        }
        false
    }
}

impl<T> Drop for Task<'_, T> {
    fn drop(&mut self) {
        let mut state = self.prefetch.state();
        let place = self.number - state.first;
        state.queues[place].is_done = true;
        if place == 0 {
            self.prefetch.has_item.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;
    use std::time::Duration;

    #[test]
    fn items_keep_their_order_and_the_budget() {
        let prefetch = Prefetch::new(200, 40);
        let pending = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    while let Some(task) = prefetch.start_task() {
                        for item in 0..task.number % 70 {
                            pending.fetch_add(1, Ordering::SeqCst);
                            assert!(task.send((task.number, item), 1));
                        }
                    }
                });
            }
            let mut items = Vec::new();
            while let Next::Item(item) = prefetch.next(Instant::now() + Duration::from_secs(600)) {
                // The budget, the first task's share, and one in each thread's hands.
                assert!(pending.fetch_sub(1, Ordering::SeqCst) <= 40 + 10 + 7);
                items.push(item);
            }
            let expected: Vec<_> = (0..200).flat_map(|task| (0..task % 70).map(move |item| (task, item))).collect();
            assert_eq!(items, expected);
        });
    }
}
