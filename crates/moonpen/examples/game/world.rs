//! The game itself, which knows nothing of mods.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

pub const WIDTH: i64 = 60;
pub const HEIGHT: i64 = 9;
const SLIMES: usize = 4;
const LINES_KEPT: usize = 5;

pub type Place = (i64, i64);

pub struct World {
    pub frame: u32,
    pub player: Place,
    pub health: i64,
    pub kills: i64,
    pub potions: i64,
    pub slimes: Vec<Place>,
    /// Where the player is walking, and who wants to hear of the arrival.
    pub goal: Option<Place>,
    pub on_arrival: Option<Waker>,
    /// The column in the middle of the view, unless that is the player's.
    pub camera: Option<i64>,
    /// One line for each mod that has one.
    pub hud: BTreeMap<String, String>,
    pub chat: VecDeque<String>,
    rng: fastrand::Rng,
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub fn new() -> Shared {
        Shared(Arc::new(Mutex::new(World {
            frame: 0,
            player: (WIDTH / 2, HEIGHT / 2),
            health: 10,
            kills: 0,
            potions: 2,
            slimes: Vec::new(),
            goal: None,
            on_arrival: None,
            camera: None,
            hud: BTreeMap::new(),
            chat: VecDeque::new(),
            rng: fastrand::Rng::with_seed(7),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().expect("nothing panics while it has the world")
    }
}

fn is_near(one: Place, other: Place) -> bool {
    (one.0 - other.0).abs().max((one.1 - other.1).abs()) <= 1
}

pub fn inside((x, y): Place) -> Place {
    (x.clamp(0, WIDTH - 1), y.clamp(0, HEIGHT - 1))
}

fn toward(from: Place, to: Place) -> Place {
    (from.0 + (to.0 - from.0).signum(), from.1 + (to.1 - from.1).signum())
}

impl World {
    /// Moves on by one frame, and returns whether the player was hurt.
    pub fn update(&mut self) -> bool {
        self.frame += 1;
        if self.slimes.len() < SLIMES {
            self.slimes.push((self.rng.i64(0..WIDTH), self.rng.i64(0..HEIGHT)));
        }
        if let Some(goal) = self.goal.filter(|_| self.frame.is_multiple_of(2)) {
            self.player = toward(self.player, goal);
            self.on_arrival.take_if(|_| self.player == goal).into_iter().for_each(Waker::wake);
        }
        if self.frame.is_multiple_of(8) {
            self.slimes.iter_mut().for_each(|slime| *slime = toward(*slime, self.player));
        }
        let is_hurt =
            self.frame.is_multiple_of(4) && self.slimes.iter().any(|&slime| is_near(slime, self.player));
        self.health = (self.health - i64::from(is_hurt)).max(0);
        is_hurt
    }

    /// Returns whether a slime was in reach.
    pub fn attack(&mut self) -> bool {
        let Some(index) = self.slimes.iter().position(|&slime| is_near(slime, self.player)) else {
            return false;
        };
        self.slimes.swap_remove(index);
        self.kills += 1;
        self.potions += i64::from(self.kills % 3 == 0);
        true
    }

    pub fn drink(&mut self) -> bool {
        let has_one = self.potions > 0;
        if has_one {
            (self.potions, self.health) = (self.potions - 1, 10);
        }
        has_one
    }

    pub fn say(&mut self, line: String) {
        self.chat.push_back(line);
        self.chat.drain(..self.chat.len().saturating_sub(LINES_KEPT));
    }
}
