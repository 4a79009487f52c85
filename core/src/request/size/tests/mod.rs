mod recorded;

use std::rc::Rc;

use super::{Measure, Meter, Sizing, text_tokens};
use crate::json::{Json, ToJson};
use crate::model::dialect::Dialect;
use crate::model::item::{Item, Stop, Usage};
use crate::model::profile::ToolSchemas;
use crate::provider::dialect;
use crate::provider::profile::Profile;
use crate::provider::tokens::{Counting, image, is_same_model};

const MODEL: &str = "claude-sonnet-4-5";

fn words(count: usize) -> String {
    "the rain in the hills ".repeat(count / 5).to_json()
}

/// A context in Anthropic's dialect, built up message by message.
#[derive(Clone, Default)]
struct Context(Vec<Rc<Item>>);

impl Context {
    fn add(mut self, role: &str, content: &str) -> Self {
        let message = Json::parse(format!(r#"{{"role":"{role}","content":{content}}}"#)).unwrap();
        self.0.push(Rc::new(Item::new(self.0.len() as u64 + 1, dialect::parse(Dialect::Anthropic, &message).unwrap())));
        self
    }

    fn user(self, count: usize) -> Self {
        self.add("user", &words(count))
    }

    fn change_last(mut self, change: impl FnOnce(&mut Item)) -> Self {
        let last = Rc::make_mut(self.0.last_mut().unwrap());
        change(last);
        last.key += 1;
        self
    }

    fn counted(self, input: u64, output: u64) -> Self {
        self.change_last(|item| item.origin.usage = Some(Usage { input, output, ..Usage::default() }))
    }

    fn reply(self, input: u64) -> Self {
        self.add("assistant", &words(10)).counted(input, 10)
    }

    fn measure_as(&self, change: impl FnOnce(&mut Sizing)) -> Measure {
        let mut sizing = sizing();
        change(&mut sizing);
        Meter::default().measure(&sizing, &self.0)
    }

    fn measure(&self) -> Measure {
        self.measure_as(|_| {})
    }
}

fn counting(dialect: Dialect, model: &str) -> Counting {
    Profile::of(&Default::default(), dialect, model, &Json::NULL).unwrap().counting
}

fn sizing() -> Sizing<'static> {
    let nothing = &*Box::leak(Box::new(Json::NULL));
    Sizing {
        dialect: Dialect::Anthropic,
        model: MODEL,
        counting: counting(Dialect::Anthropic, MODEL),
        system: nothing,
        tools: nothing,
        schemas: ToolSchemas::Standard,
        rewritten_at: 0,
        prior: None,
    }
}

#[track_caller]
fn assert_near(tokens: u64, expected: u64, percent: u64) {
    assert!(tokens.abs_diff(expected) * 100 <= expected * percent, "{tokens} is not within {percent}% of {expected}");
}

#[test]
fn texts_of_each_kind_come_close_to_a_real_tokenizer() {
    // Each text, with the count of o200k_base for twenty of it in a row.
    let texts = [
        ("The committee met on Tuesday, and agreed to publish its findings. ", 261),
        ("\tif err := store.Put(ctx, key, value); err != nil {\n\t\treturn err\n\t}\n", 420),
        ("{\"id\":48213,\"sku\":\"KX-0092\",\"price\":19.95,\"tags\":[\"sale\"]},", 481),
        ("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08\n", 880),
        ("n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is0V1sFbDwCgg=\n", 640),
        ("请把昨晚备份失败的原因查清楚，再写一份简短的报告。", 420),
        ("昨夜のバックアップが失敗した原因を調べてください。", 320),
        ("어젯밤 백업이 실패한 이유를 확인해 주세요. ", 301),
        ("Проверьте, почему ночью не удалось сделать резервную копию. ", 282),
    ];
    for (text, counted) in texts {
        let text = text.repeat(20);
        assert_near(counting(Dialect::OpenAiChat, "gpt-4o").text_tokens(&text), counted, 30);
        assert!(text_tokens(&text) >= counted, "an unknown model is sized low for {text}");
    }
}

#[test]
fn no_run_of_one_character_is_free_or_absurd() {
    for character in (0..0x2_0000).step_by(97).chain(0..128).filter_map(char::from_u32) {
        for model in [MODEL, "gpt-5", "gemini-3-pro"] {
            let tokens = counting(Dialect::OpenAiChat, model).text_tokens(&character.to_string().repeat(400));
            assert!((5..=1300).contains(&tokens), "{character:?} for {model}: {tokens}");
        }
    }
}

#[test]
fn images_are_sized_by_their_pixels() {
    let cases = [
        (MODEL, (200, 200), 64),
        (MODEL, (1000, 1000), 1296),
        (MODEL, (8000, 8000), 1568),
        (MODEL, (3136, 280), 280),
        ("claude-opus-4-7", (1920, 1080), 2691),
        ("gpt-4o", (1024, 1024), 765),
        ("gpt-4o", (2048, 4096), 1105),
        ("gpt-4.1-mini", (1024, 1024), 1659),
        ("gemini-2.5-flash", (300, 384), 258),
        ("gemini-2.5-flash", (960, 540), 1548),
        ("gemini-3-pro-preview", (u32::MAX, u32::MAX), 1120),
    ];
    for (model, pixels, tokens) in cases {
        assert_eq!(image::tokens(counting(Dialect::AiSdk, model).images, Some(pixels)), tokens, "{model} {pixels:?}");
    }
}

#[test]
fn the_length_of_an_images_base64_does_not_count() {
    let with = |bytes: u64| {
        let marker = format!("turnlog-blob:{}:{bytes}:png:1000x1000", "a".repeat(64));
        let image =
            format!(r#"[{{"type":"image","source":{{"type":"base64","media_type":"image/png","data":"{marker}"}}}}]"#);
        Context::default().add("user", &image).measure().tokens
    };
    assert_eq!(with(2000), with(8_000_000));
    assert_near(with(2000), 1296, 1);
}

#[test]
fn reported_usage_replaces_the_estimate_of_all_before_it() {
    let measure = Context::default().user(100).add("assistant", r#""Yes.""#).counted(7000, 500).measure();
    assert!(measure.anchored);
    assert_near(measure.tokens, 7500, 1);
    assert!(measure.fixed < 10, "what the estimate missed must be something that compaction can shed");
}

#[test]
fn usage_expires_with_a_rewrite_and_does_not_cross_models() {
    let context = Context::default().user(100).reply(7500);
    let from = |model: &str| context.clone().change_last(|item| item.origin.model = Some(model.into())).measure();
    for measure in [context.measure_as(|sizing| sizing.rewritten_at = 2), from("claude-opus-4-7")] {
        assert!(!measure.anchored && measure.tokens < 200, "{measure:?}");
    }
    assert!(from("claude-sonnet-4-5-20250929").anchored);
}

#[test]
fn a_snapshot_is_the_same_model_as_its_alias() {
    let cases = [
        ("gpt-4o", "gpt-4o-2024-08-06", true),
        ("anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", true),
        ("models/gemini-2.0-flash-001", "gemini-2.0-flash", true),
        ("mistral-large-latest", "mistral-large-2411", true),
        ("gpt-4o", "gpt-4o-mini", false),
        ("claude-opus-4-6", "claude-opus-4-7", false),
        ("claude-opus-4-20250514", "claude-opus-4-7", false),
    ];
    for (one, other, expected) in cases {
        assert_eq!(is_same_model(one, other), expected, "{one} and {other}");
    }
}

#[test]
fn the_estimate_learns_the_providers_rate_and_shrugs_off_an_outlier() {
    for per_word in [0.7, 2.5] {
        let step = (1000.0 * per_word) as u64 + 14;
        let (mut context, mut prompt) = (Context::default(), 0);
        for unseen in [9000, 0, 0, 2500, 0] {
            prompt += step + unseen;
            context = context.user(1000).reply(prompt);
        }
        let measure = context.clone().user(1000).measure();
        assert_near(measure.tokens - prompt, step, 2);
        let after_compaction = Context::default().user(1000).measure_as(|sizing| sizing.prior = Some(measure.ratio));
        assert_near(after_compaction.tokens, step, 2);
    }
}

#[test]
fn a_server_that_drops_old_messages_in_silence_is_not_believed() {
    let stuck = [1100, 2200, 2300, 2300, 2300, 2300]
        .into_iter()
        .fold(Context::default(), |context, prompt| context.user(1000).reply(prompt));
    assert!(stuck.measure().tokens > 5000);
    let far_too_low = Context::default().user(10_000).reply(12).measure();
    assert!(!far_too_low.anchored && far_too_low.tokens > 10_000);
}

#[test]
fn the_output_count_of_a_broken_stream_is_not_believed() {
    let context = Context::default().user(10).add("assistant", &words(1000));
    assert!(context.clone().counted(20, 1).measure().tokens > 1000);
    assert!(
        context.counted(20, 700).change_last(|item| item.origin.stop = Some(Stop::Aborted)).measure().tokens > 1000
    );
}

#[test]
fn reasoning_counts_while_the_model_keeps_it() {
    let thinking = r#"{"type":"thinking","thinking":"","signature":"c2ln"}"#;
    let result = r#"[{"type":"tool_result","tool_use_id":"a","content":"ok"}]"#;
    let call = format!(r#"[{thinking},{{"type":"tool_use","id":"a","name":"f","input":{{}}}}]"#);
    let running = Context::default().user(1000).add("assistant", &call).counted(1000, 5000).add("user", result);
    let finished = running.clone().reply(6030).user(5);
    assert_near(running.measure().tokens, 6000, 1);
    assert_near(running.user(5).measure().tokens, 6000, 1);
    assert_near(finished.measure().tokens, 1075, 2);
    let opus = counting(Dialect::Anthropic, "claude-opus-4-5");
    assert_near(
        finished.measure_as(|sizing| (sizing.model, sizing.counting) = ("claude-opus-4-5", opus)).tokens,
        6050,
        1,
    );
}

#[test]
fn usage_that_adds_up_the_rounds_of_a_search_is_not_the_context() {
    let search = r#"[{"type":"server_tool_use","id":"s","name":"web_search","input":{}},
        {"type":"web_search_tool_result","tool_use_id":"s","content":[]},{"type":"text","text":"Nothing."}]"#;
    let context = Context::default().user(50_000).reply(50_000).user(5).add("assistant", search).counted(100_100, 50);
    assert_near(context.measure().tokens, 50_100, 1);
}

#[test]
fn the_providers_own_compaction_lowers_the_size() {
    let summary = r#"[{"type":"compaction","content":"So far."},{"type":"text","text":"On we go."}]"#;
    let context = Context::default().user(50_000).reply(50_000).user(5).add("assistant", summary).counted(300, 9);
    assert!(context.user(5).reply(330).measure().tokens < 400);
}

#[test]
fn a_used_meter_agrees_with_a_new_one_and_the_parts_add_up() {
    let mut meter = Meter::default();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = |random: &mut fastrand::Rng| random.u64(..=u64::from(u32::MAX)) >> random.u32(..32);
        let context = (0..random.usize(..12)).fold(Context::default(), |context, _| match random.bool() {
            true => context.user(random.usize(..200)),
            false => {
                context.add("assistant", &words(random.usize(..50))).counted(count(&mut random), count(&mut random))
            }
        });
        let system = Json::trusted(words(random.usize(..3) * 50));
        let model = [MODEL, MODEL, "gpt-5", "local"][random.usize(..4)];
        let sizing = Sizing {
            model,
            counting: counting(Dialect::Anthropic, model),
            system: &system,
            rewritten_at: random.u64(..4),
            prior: [None, Some(0.0), Some(1.5), Some(f64::MAX), Some(f64::NAN)][random.usize(..5)],
            ..sizing()
        };
        let measure = meter.measure(&sizing, &context.0);
        assert_eq!(measure, Meter::default().measure(&sizing, &context.0), "seed {seed}");
        let longer = meter.measure(&sizing, &context.user(100).0);
        assert_eq!(longer.items[..measure.items.len()], measure.items, "seed {seed}");
        assert_eq!(longer.tokens - measure.tokens, longer.items[measure.items.len()], "seed {seed}");
    }
}
