//! Reads the setting `profile`, and puts its fields into a profile.

use serde::Deserialize;

use super::{Family, OwnIds, Profile, UNLIMITED};
use crate::error::{Error, Result};
use crate::json::{self, Json, Object, ToJson, clip_chars};
use crate::model::profile::ProfileOverrides;

/// Gives errors the setting's name as their path.
#[derive(Deserialize)]
struct Setting {
    profile: ProfileOverrides,
}

/// An unknown field that is not `null` is an error, since an ignored rule leads to requests that are refused.
pub fn read(profile: &Json) -> Result<ProfileOverrides> {
    if profile.is_null() {
        return Ok(ProfileOverrides::default());
    }
    let (setting, unknown) = json::read::<Setting>(&Object::new().field("profile", profile).json());
    let message = match unknown.iter().map(|unknown| unknown.key.as_str()).find(|key| !profile.get(key).is_null()) {
        None => return Ok(setting?.profile),
        Some(key @ ("issuer" | "window")) => format!("profile.{key} must be given as the setting `{key}`."),
        Some(key) => {
            format!("profile has no field {}. docs/models.md lists its fields.", clip_chars(key, 64).to_json())
        }
    };
    Err(Error::invalid_argument(message))
}

pub fn family(word: &str) -> Result<Family> {
    let unknown = || Error::invalid_argument(format!("profile.family must be one of: {}.", Family::WORDS.join(", ")));
    Family::from_word(word).ok_or_else(unknown)
}

pub fn apply(profile: &mut Profile, overrides: &ProfileOverrides) -> Result<()> {
    profile.output_max = count("outputMax", overrides.output_max, 1)?.or(profile.output_max);
    profile.unstreamed_output_max =
        count("unstreamedOutputMax", overrides.unstreamed_output_max, 1)?.or(profile.unstreamed_output_max);
    set(&mut profile.body_bytes_max, count("bodyBytesMax", overrides.body_bytes_max, 1)?);
    set(&mut profile.call_ids, overrides.call_ids);
    set(&mut profile.call_id_length_max, count("callIdLengthMax", overrides.call_id_length_max, 9)?);
    // A rule for ids holds for all of them, unless it comes with its own exception.
    let rules_ids = overrides.call_ids.is_some() || overrides.call_id_length_max.is_some();
    set(&mut profile.own_ids, overrides.own_ids.or(rules_ids.then_some(OwnIds::Checked)));
    set(&mut profile.checks_item_ids, overrides.checks_item_ids);
    set(&mut profile.fits_call_names, overrides.fits_call_names);
    let calls_max = count("callsPerMessageMax", overrides.calls_per_message_max, 1)?;
    set(&mut profile.calls_per_message_max, calls_max.map(|count| Some(count as usize)));
    set(&mut profile.developer_role, overrides.developer_role);
    set(&mut profile.system_messages, overrides.system_messages);
    set(&mut profile.effort_messages, overrides.effort_messages);
    set(&mut profile.reasoning_content, overrides.reasoning_content);
    set(&mut profile.binds_reasoning, overrides.binds_reasoning);
    set(&mut profile.reasoning_must_lead_on, overrides.reasoning_must_lead_on);
    set(&mut profile.signed_calls, overrides.signed_calls);
    set(&mut profile.prefill, overrides.prefill);
    set(&mut profile.alternate_roles, overrides.alternate_roles);
    set(&mut profile.user_after_result, overrides.user_after_result);
    set(&mut profile.media_in_results, overrides.media_in_results);
    set(
        &mut profile.own_media_in_results,
        overrides.own_media_in_results.or(overrides.media_in_results.map(|_| false)),
    );
    set(&mut profile.media_urls, overrides.media_urls);
    set(&mut profile.reads_files, overrides.reads_files);
    set(&mut profile.image_formats, overrides.image_formats.clone());
    set(&mut profile.image_sides, overrides.image_sides.map(Some));
    set(&mut profile.image_patches_max, count("imagePatchesMax", overrides.image_patches_max, 1)?);
    set(&mut profile.images_max, count("imagesMax", overrides.images_max, 0)?);
    set(&mut profile.image_bytes_max, count("imageBytesMax", overrides.image_bytes_max, 1)?);
    set(&mut profile.pdf_pages_max, count("pdfPagesMax", overrides.pdf_pages_max, 0)?);
    set(&mut profile.counting.images, overrides.image_tokens.map(Into::into));
    set(&mut profile.counting.page_tokens, overrides.page_tokens.map(Into::into));
    set(&mut profile.counting.text_percent, count("textPercent", overrides.text_percent.map(Into::into), 1)?);
    set(&mut profile.counting.keeps_reasoning, overrides.keeps_reasoning);
    set(&mut profile.request_marker, overrides.request_marker);
    set(&mut profile.cache_breakpoints, overrides.cache_breakpoints);
    set(&mut profile.cache_markers, overrides.cache_markers);
    set(&mut profile.tool_schemas, overrides.tool_schemas);
    set(&mut profile.tool_name_length_max, count("toolNameLengthMax", overrides.tool_name_length_max, 8)?);
    set(&mut profile.tools_max, count("toolsMax", overrides.tools_max, 1)?);
    set(&mut profile.cache_points, overrides.cache_points);
    set(&mut profile.assistant_first, overrides.assistant_first);
    set(&mut profile.text_with_calls, overrides.text_with_calls);
    set(&mut profile.result_status, overrides.result_status);
    profile.files_in_results = overrides.files_in_results.or(overrides.media_in_results).or(profile.files_in_results);
    set(&mut profile.files_max, count("filesMax", overrides.files_max, 0)?);
    set(&mut profile.video, overrides.video);
    set(&mut profile.bucket_media, overrides.bucket_media);
    set(&mut profile.item_status, overrides.item_status);
    set(&mut profile.message_content, overrides.message_content);
    profile.omit_fields.extend(overrides.omit_fields.iter().flatten().cloned());
    Ok(())
}

fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}

fn count(key: &str, value: Option<u64>, least: u64) -> Result<Option<u64>> {
    if value.is_some_and(|count| !(least..=UNLIMITED).contains(&count)) {
        let message = format!("profile.{key} must be a whole number from {least} to {UNLIMITED}.");
        return Err(Error::invalid_argument(message));
    }
    Ok(value)
}
