//! A past agent's patches, in each shape that a release has recorded them in.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::codex::patch;
use crate::edits::{Change, Claim, FileCall, Original, Stage, StatedDiff, patches};
use crate::values::{str_of, to_text};

#[derive(Default)]
pub struct Patches {
    /// By the id of its call, each of the model's patches that has no result yet.
    open: HashMap<String, String>,
    /// The files that the agent's last patch to them deleted.
    deleted: HashSet<String>,
}

impl Patches {
    pub fn read(&mut self, event: &Value) -> Option<FileCall> {
        let call = str_of(&event["call_id"]);
        let item = &event["item"];
        match str_of(&event["type"]) {
            "item_completed" if item["type"] == "FileChange" => {
                let failed = item["status"] != "completed";
                self.ended(str_of(&item["id"]), failed, patch::claims(&item["changes"]))
            }
            "patch_apply_end" if event["changes"].is_object() => {
                self.ended(call, event["success"] != true, patch::claims(&event["changes"]))
            }
            "custom_tool_call" if event["name"] == "apply_patch" => {
                self.open.insert(call.to_owned(), str_of(&event["input"]).to_owned());
                None
            }
            // The oldest releases have only the model's patch and its result.
            "custom_tool_call_output" => {
                let mut claims = patches::enveloped(self.open.get(call)?);
                for claim in &mut claims {
                    claim.stated = StatedDiff::of_enveloped(claim);
                }
                self.ended(call, !to_text(&event["output"]).contains("Success."), claims)
            }
            _ => None,
        }
    }

    fn ended(&mut self, call: &str, failed: bool, mut claims: Vec<Claim>) -> Option<FileCall> {
        self.open.remove(call);
        if !failed {
            for claim in &mut claims {
                self.follow_existence(claim);
            }
        }
        FileCall::new(None, call, Stage::after(failed), claims)
    }

    /// `Add File` may overwrite a file, so only an earlier deletion shows that there was none.
    fn follow_existence(&mut self, claim: &mut Claim) {
        if self.deleted.remove(&claim.path) && matches!(claim.change, Change::Write(_)) {
            claim.original = Original::Absent;
        }
        if claim.change == Change::Delete {
            self.deleted.insert(claim.path.clone());
        }
        if let Some(target) = &claim.moved_to {
            self.deleted.remove(target);
        }
    }
}
