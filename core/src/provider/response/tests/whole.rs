use super::recordings;
use super::{describe, json};
use crate::error::Code;
use crate::model::dialect::Dialect::{self, AiSdk, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use crate::provider::response::{read, usage};

#[track_caller]
fn check(dialect: Dialect, response: &str, expected: &str) {
    assert_eq!(describe(&read(dialect, &json(response)).unwrap()), expected);
}

#[test]
fn unknown_fields_and_large_numbers_survive_and_the_envelope_goes() {
    check(
        Anthropic,
        "{'id':'m','type':'message','role':'assistant','stop_reason':'tool_use','content':[
            {'type':'tool_use','id':'a','name':'f','input':{'z':12345678901234567890,'parsed':1.0},'new':true}],
          'usage':{'input_tokens':3,'cache_creation_input_tokens':20,'cache_read_input_tokens':100,'output_tokens':7}}",
        "calls [123, 7, 100, 0] {'role':'assistant','content':[\
            {'type':'tool_use','id':'a','name':'f','input':{'z':12345678901234567890,'parsed':1.0},'new':true}]}",
    );
    check(
        OpenAiChat,
        "{'choices':[{'finish_reason':'length','message':{'content':'a','role':'assistant','reasoning_content':'r'}}],
          'usage':{'prompt_tokens':10,'completion_tokens':2,'total_tokens':42,'prompt_cache_hit_tokens':4}}",
        "length [10, 32, 4, 30] {'content':'a','role':'assistant','reasoning_content':'r'}",
    );
    check(
        Gemini,
        "{'candidates':[{'finishReason':'STOP','content':{'parts':[{'functionCall':{'name':'f'},'thoughtSignature':'s'}]}}],
          'usageMetadata':{'promptTokenCount':9,'candidatesTokenCount':2,'thoughtsTokenCount':5,'totalTokenCount':900}}",
        "calls [9, 7, 0, 5] {'parts':[{'functionCall':{'name':'f'},'thoughtSignature':'s'}],'role':'model'}",
    );
}

#[test]
fn fields_that_the_provider_would_refuse_are_dropped() {
    check(
        Anthropic,
        "{'role':'assistant','content':[{'type':'text','text':'1','parsed_output':1}]}",
        "complete {'role':'assistant','content':[{'type':'text','text':'1'}]}",
    );
    check(
        OpenAiChat,
        "{'choices':[{'message':{'role':'assistant','content':null,'tool_calls':[],'parsed':null,
            'audio':{'id':'a','data':'AAAA','transcript':'Hi'}}}]}",
        "complete {'role':'assistant','content':'Hi'}",
    );
    check(
        OpenAiResponses,
        "{'status':'completed','error':null,'output':[{'type':'reasoning','summary':[],'status':null},
            {'type':'function_call','arguments':'{}','parsed_arguments':{},'status':'completed','created_by':'x'}]}",
        "calls [{'type':'reasoning','summary':[]},{'type':'function_call','arguments':'{}','status':'completed'}]",
    );
}

#[test]
fn a_refusal_or_an_empty_answer_is_never_complete() {
    check(Gemini, "{'promptFeedback':{'blockReason':'SAFETY'}}", "refused {'role':'model','parts':[]}");
    for (dialect, response) in [
        (Gemini, "{'usageMetadata':{'promptTokenCount':4}}"),
        (Anthropic, "{'content':[],'stop_reason':'a_new_reason'}"),
    ] {
        assert_eq!(read(dialect, &json(response)).unwrap_err().code, Code::ProviderError, "{response}");
    }
    check(
        OpenAiResponses,
        "{'status':'incomplete','incomplete_details':{'reason':'max_output_tokens'},'output':[]}",
        "length []",
    );
    check(
        OpenAiResponses,
        "{'status':'completed','output':[{'content':[{'type':'refusal'}]}]}",
        "refused [{'content':[{'type':'refusal'}]}]",
    );
    check(
        OpenAiChat,
        "{'choices':[{'finish_reason':'stop','message':{'refusal':'No'}}]}",
        "refused {'refusal':'No','role':'assistant'}",
    );
}

#[test]
fn usage_is_that_of_the_last_round_or_step() {
    let rounds = "{'input_tokens':300,'output_tokens':9,'iterations':[{'type':'message','input_tokens':100},
        {'type':'message','input_tokens':200,'output_tokens':4},{'type':'compaction','input_tokens':900}]}";
    for (dialect, counts) in [(Anthropic, rounds.to_owned()), (AiSdk, format!("{{'inputTokens':1200,'raw':{rounds}}}"))]
    {
        assert_eq!(usage(dialect, &json(&counts)).map(|usage| (usage.input, usage.output)), Some((200, 4)));
    }
    let (one, two) = ("{'role':'assistant','content':'1'}", "{'role':'assistant','content':'2'}");
    for (version, last_messages) in [("", format!("{one},{two}")), ("'initialResponseMessages':[],", two.to_owned())] {
        let result = format!(
            "{{{version}'usage':{{'inputTokens':30}},'steps':[{{'usage':{{'inputTokens':10}},'response':{{'messages':[{one}]}}}},
              {{'usage':{{'inputTokens':20}},'finishReason':'stop','response':{{'messages':[{last_messages}]}}}}]}}"
        );
        check(AiSdk, &result, &format!("complete [20, 0, 0, 0] {one} {two}"));
    }
    for absurd in ["-1", "1e300", "'7'", "null"] {
        assert_eq!(usage(OpenAiChat, &json(&format!("{{'prompt_tokens':{absurd}}}"))), None);
    }
}

#[test]
fn every_recorded_usage_is_read() {
    for (dialect, call) in recordings::calls().iter().filter(|(_, call)| call.get("usage").is_object()) {
        let counts = call.get("usage");
        let read = usage(*dialect, &counts).unwrap_or_else(|| panic!("{counts:?}"));
        assert!(read.cached <= read.input && read.reasoning <= read.output, "{counts:?}");
        let [total, gemini_total, by_tools] =
            counts.fields(["total_tokens", "totalTokenCount", "toolUsePromptTokenCount"]);
        if let Some(total) = total.as_u64().or(gemini_total.as_u64()).filter(|total| *total > 0) {
            assert_eq!(read.input + read.output + by_tools.as_u64().unwrap_or(0), total, "{counts:?}");
        }
    }
}

#[test]
fn what_is_no_response_gets_a_typed_error() {
    for dialect in Dialect::ALL {
        for text in ["null", "7", "'Hello'", "{}", "[1]", "{'role':'user','content':'Hello'}"] {
            assert_eq!(read(*dialect, &json(text)).unwrap_err().code, Code::InvalidResponse, "{dialect:?} {text}");
        }
        let error = read(*dialect, &json("{'error':{'message':'Busy','code':503}}")).unwrap_err();
        assert_eq!((error.code, error.message.as_str()), (Code::ProviderError, "Busy"));
    }
    assert!(read(Anthropic, &json("{'choices':[]}")).unwrap_err().message.contains("openai-chat"));
}
