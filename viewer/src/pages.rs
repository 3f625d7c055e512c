//! What a screen shows: an agent, the review, or the review in front of an agent.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::Event;
use subagents_core::Time;

use crate::host::{Intent, Options, Page, Update};
use crate::review::{Exit, Link, Review};
use crate::viewer::Viewer;

/// How often a clock on the screen moves.
const TICK: Duration = Duration::from_secs(1);

pub struct Pages {
    options: Options,
    viewer: Option<Viewer>,
    review: Option<(Review, Link)>,
}

impl Pages {
    pub fn new(page: Page, options: Options) -> Self {
        let mut pages = Self::empty(options);
        pages.update(Update::Show(page));
        pages
    }

    pub(crate) fn empty(options: Options) -> Self {
        Self { options, viewer: None, review: None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.viewer.is_none() && self.review.is_none()
    }

    pub(crate) fn has_review(&self) -> bool {
        self.review.is_some()
    }

    pub(crate) fn close_review(&mut self) {
        self.review = None;
    }

    pub(crate) fn set_has_keyboard(&mut self, has_keyboard: bool) {
        if let Some(viewer) = &mut self.viewer {
            viewer.has_keyboard = has_keyboard;
        }
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Show(Page::Agent(subject)) => {
                self.viewer = Some(Viewer::new(*subject, self.options.clone()));
                self.review = None;
            }
            Update::Show(Page::Review(link)) => {
                self.viewer = None;
                self.open_review(link);
            }
            Update::Review(link) => self.open_review(link),
            Update::Agent(news) => {
                if let Some(viewer) = &mut self.viewer {
                    viewer.update(news);
                }
            }
            Update::CloseReview if self.viewer.is_some() => self.review = None,
            Update::Clear => self.viewer = None,
            Update::CloseReview | Update::Focus | Update::Wake | Update::Run(_) | Update::Quit => {}
        }
    }

    fn open_review(&mut self, mut link: Link) {
        let review = Review::new(std::mem::take(&mut link.opening), self.options.clone());
        self.review = Some((review, link));
    }

    /// Returns how soon it must be drawn again, even if nothing happens.
    pub fn draw(&mut self, buffer: &mut Buffer, now: Time) -> Option<Duration> {
        if let Some((review, link)) = &mut self.review {
            for update in link.updates.try_iter() {
                review.update(update);
            }
            review.draw(buffer, now);
            pass_on(review, link);
            return review.timeout();
        }
        let viewer = self.viewer.as_mut()?;
        let is_busy = viewer.work();
        viewer.draw(buffer, now);
        if is_busy { Some(Duration::ZERO) } else { viewer.has_clock().then_some(TICK) }
    }

    pub fn input(&mut self, event: Event, now: Time) -> Option<Intent> {
        let Some((review, link)) = &mut self.review else {
            return self.viewer.as_mut()?.input(event, now);
        };
        let exit = review.input(event, now);
        pass_on(review, link);
        if exit? == Exit::Close && self.viewer.is_some() {
            self.review = None;
            return None;
        }
        Some(Intent::Back)
    }
}

fn pass_on(review: &mut Review, link: &mut Link) {
    for intent in review.take_intents() {
        (link.on_intent)(intent);
    }
}
