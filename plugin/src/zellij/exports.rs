//! What Zellij calls. `register_plugin!` would write these, but its decoding of a key keeps only
//! the low byte of the character.

#![allow(unsafe_code, reason = "Zellij finds these functions by their names")]

use std::cell::RefCell;
use std::io::BufRead;

use subagents_plugin::byte_list;
use zellij_tile::prelude::*;
use zellij_tile::shim::plugin_api::action::ProtobufPluginConfiguration;
use zellij_tile::shim::plugin_api::event::{ProtobufEvent, ProtobufEventPayload};
use zellij_tile::shim::plugin_api::key::ProtobufMainKey;
use zellij_tile::shim::plugin_api::pipe_message::ProtobufPipeMessage;
use zellij_tile::shim::prost::Message;

use super::Plugin;

thread_local! {
    static PLUGIN: RefCell<Plugin> = RefCell::default();
}

/// Reads the call's argument, a protobuf message that Zellij writes to stdin as one line.
fn argument<T: Message + Default>() -> Option<T> {
    let mut line = Vec::new();
    std::io::stdin().lock().read_until(b'\n', &mut line).ok()?;
    T::decode(byte_list::parse(&line).as_slice()).ok()
}

#[unsafe(no_mangle)]
fn load() {
    let configuration = argument::<ProtobufPluginConfiguration>();
    let configuration =
        configuration.and_then(|encoded| (&encoded).try_into().ok()).unwrap_or_default();
    PLUGIN.with_borrow_mut(|plugin| plugin.load(configuration));
}

#[unsafe(no_mangle)]
fn update() -> bool {
    let event = argument().and_then(decode);
    event.is_some_and(|event| PLUGIN.with_borrow_mut(|plugin| plugin.update(event)))
}

fn decode(message: ProtobufEvent) -> Option<Event> {
    let key = match &message.payload {
        Some(ProtobufEventPayload::KeyPayload(key)) => key.main_key.clone(),
        _ => None,
    };
    let mut event = message.try_into().ok()?;
    if let (Event::Key(pressed), Some(ProtobufMainKey::Char(code))) = (&mut event, key) {
        pressed.bare_key = BareKey::Char(char::from_u32(code.cast_unsigned())?);
    }
    Some(event)
}

#[unsafe(no_mangle)]
fn pipe() -> bool {
    let message = argument::<ProtobufPipeMessage>().and_then(|encoded| encoded.try_into().ok());
    message.is_some_and(|message| PLUGIN.with_borrow_mut(|plugin| plugin.pipe(message)))
}

#[unsafe(no_mangle)]
fn render(rows: i32, columns: i32) {
    PLUGIN.with_borrow_mut(|plugin| plugin.render(rows as usize, columns as usize));
}

#[unsafe(no_mangle)]
fn plugin_version() {
    println!("{VERSION}");
}
