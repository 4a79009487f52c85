use super::{describe, json};
use crate::json::Json;
use crate::limits::MESSAGE_BYTES_MAX;
use crate::model::dialect::Dialect::{self, AiSdk, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use crate::model::item::Stop;
use crate::provider::response::{Assembler, Delta, ProviderError, classify};

/// The deltas, then the response or the error with what is left of the text.
pub fn run(
    dialect: Dialect,
    feed: impl Fn(&mut Assembler, usize) -> Option<Result<Vec<Delta>, ProviderError>>,
) -> String {
    let mut assembler = Assembler::new(dialect);
    let mut shown = String::new();
    let fed = (0..).map_while(|at| feed(&mut assembler, at)).try_for_each(|deltas| {
        shown.extend(deltas?.into_iter().map(|delta| match delta {
            Delta::Text(text) => format!("{text}|"),
            Delta::Reasoning(text) => format!("({text})|"),
            Delta::Call { id, name } => format!("{name}#{id}|"),
        }));
        Ok(())
    });
    match fed.and_then(|()| assembler.finish()) {
        Ok(response) => format!("{shown} {}", describe(&response)),
        Err(error) => {
            let kept = assembler.abort(Stop::Error).map(|response| describe(&response)).unwrap_or_default();
            format!("{shown} {}/{} {kept}", error.code.as_deref().unwrap_or_default(), classify(&error).kind.as_str())
        }
    }
}

pub fn from_events(dialect: Dialect, events: &[Json]) -> String {
    run(dialect, |assembler, at| Some(assembler.event(events.get(at)?)))
}

pub fn from_pieces(dialect: Dialect, pieces: &[&[u8]]) -> String {
    run(dialect, |assembler, at| Some(assembler.bytes(pieces.get(at)?)))
}

/// `events`, one a line, give `expected`: from an SDK, and as bytes in each framing, in two pieces or byte by byte.
#[track_caller]
fn check(dialect: Dialect, events: &str, expected: &str) {
    let events: Vec<Json> = events.lines().map(json).collect();
    assert_eq!(from_events(dialect, &events), expected);
    for (start, lead, end) in [
        ("", "data: ", "\n\n"),
        ("\u{feff}: hello\r\n\r\n", "event: x\r\nid: 1\r\ndata:", "\r\n\r\n"),
        ("", "data: ", "\r\r"),
    ] {
        let body = events.iter().fold(start.to_owned(), |body, event| body + lead + event.raw() + end);
        for cut in (0..body.len()).step_by(11) {
            let (head, tail) = body.as_bytes().split_at(cut);
            assert_eq!(from_pieces(dialect, &[head, tail]), expected, "cut at {cut}");
        }
        assert_eq!(from_pieces(dialect, &body.as_bytes().chunks(1).collect::<Vec<_>>()), expected);
    }
}

#[test]
fn anthropic_blocks_keep_their_signatures_citations_and_server_tools() {
    check(
        Anthropic,
        r"{'type':'message_start','message':{'role':'assistant','content':[],'usage':{'input_tokens':9,'output_tokens':1}}}
        {'type':'content_block_start','index':0,'content_block':{'type':'thinking','thinking':'','signature':''}}
        {'type':'content_block_delta','index':0,'delta':{'type':'thinking_delta','thinking':'Hm'}}
        {'type':'content_block_delta','index':0,'delta':{'type':'signature_delta','signature':'s'}}
        {'type':'content_block_start','index':1,'content_block':{'type':'server_tool_use','id':'w','input':{}}}
        {'type':'content_block_delta','index':1,'delta':{'type':'input_json_delta','partial_json':'{\'q\': 1'}}
        {'type':'content_block_delta','index':1,'delta':{'type':'input_json_delta','partial_json':'.0}'}}
        {'type':'a_new_event'}
        {'type':'content_block_start','index':2,'content_block':{'type':'text','text':''}}
        {'type':'content_block_delta','index':2,'delta':{'type':'citations_delta','citation':{'url':'u'}}}
        {'type':'content_block_delta','index':2,'delta':{'type':'text_delta','text':'雨\ud83d'}}
        {'type':'content_block_delta','index':2,'delta':{'type':'text_delta','text':'\ude00'}}
        {'type':'content_block_start','index':3,'content_block':{'type':'tool_use','id':'a','name':'f','input':{}}}
        {'type':'content_block_delta','index':3,'delta':{'type':'input_json_delta','partial_json':''}}
        {'type':'message_delta','delta':{'stop_reason':'tool_use'},'usage':{'input_tokens':0,'output_tokens':30}}",
        "(Hm)|雨|😀|f#a| calls [9, 30, 0, 0] {'role':'assistant','content':[\
        {'type':'thinking','thinking':'Hm','signature':'s'},{'type':'server_tool_use','id':'w','input':{'q':1.0}},\
        {'type':'text','text':'雨\\ud83d\\ude00','citations':[{'url':'u'}]},{'type':'tool_use','id':'a','name':'f','input':{}}]}",
    );
}

#[test]
fn input_that_was_cut_off_never_looks_whole() {
    check(
        Anthropic,
        "{'type':'content_block_start','index':0,'content_block':{'type':'tool_use','id':'a','name':'f','input':{}}}
        {'type':'content_block_delta','index':0,'delta':{'type':'input_json_delta','partial_json':'{'}}
        {'type':'content_block_start','index':1,'content_block':{'type':'text','text':''}}
        {'type':'content_block_stop','index':1,'incomplete':true}
        {'type':'message_delta','delta':{'stop_reason':'max_tokens'}}",
        "f#a| length {'role':'assistant','content':[{'type':'tool_use','id':'a','name':'f','input':'{'}]}",
    );
    check(
        OpenAiChat,
        "{'choices':[{'delta':{'tool_calls':[{'id':'a','function':{'name':'f'}}]},'finish_reason':'length'}]}",
        "f#a| length {'role':'assistant','content':null,'tool_calls':[\
        {'id':'a','function':{'name':'f','arguments':''},'type':'function'}]}",
    );
}

#[test]
fn chat_calls_may_interleave_and_usage_comes_last() {
    check(
        OpenAiChat,
        "{'choices':[],'prompt_filter_results':[]}
        {'choices':[{'index':0,'delta':{'role':'assistant','content':'','reasoning_content':'Hm'}}]}
        {'choices':[{'index':1,'delta':{'content':'another choice'}}]}
        {'choices':[{'delta':{'tool_calls':[{'index':0,'id':'a','type':'function','function':{'name':'f','arguments':'['}}]}}]}
        {'choices':[{'delta':{'tool_calls':[{'index':1,'id':'b','type':'function','function':{'name':'g'}}]}}]}
        {'choices':[{'delta':{'tool_calls':[{'index':0,'id':'','function':{'name':null,'arguments':']'}}]}}]}
        {'choices':[{'delta':{},'finish_reason':'tool_calls'}],'usage':null}
        {'choices':[],'usage':{'prompt_tokens':9,'completion_tokens':3}}",
        "(Hm)|f#a|g#b| calls [9, 3, 0, 0] {'role':'assistant','content':null,'reasoning_content':'Hm','tool_calls':[\
        {'id':'a','type':'function','function':{'name':'f','arguments':'[]'}},\
        {'id':'b','type':'function','function':{'name':'g','arguments':'{}'}}]}",
    );
}

#[test]
fn the_habits_of_compatible_hosts_are_understood() {
    check(
        OpenAiChat,
        "{'choices':[{'delta':{'tool_calls':[{'index':0,'id':'a','function':{'name':'f'},'extra_content':{'s':'x'}}]}}]}
        {'choices':[{'delta':{'tool_calls':[{'index':0,'id':'b','function':{'name':'f'}}]},'finish_reason':'stop'}]}",
        "f#a|f#b| calls {'role':'assistant','content':null,'tool_calls':[\
        {'id':'a','function':{'name':'f','arguments':'{}'},'extra_content':{'s':'x'},'type':'function'},\
        {'id':'b','function':{'name':'f','arguments':'{}'},'type':'function'}]}",
    );
    check(
        OpenAiChat,
        "{'choices':[{'delta':{'reasoning_details':[{'type':'reasoning.text','text':'H','format':'v1','index':0}]}}]}
        {'choices':[{'delta':{'reasoning_details':[{'type':'reasoning.text','text':'m','signature':'s','format':'v1','index':0}]}}]}
        {'choices':[{'delta':{'content':'Hi'},'finish_reason':'stop'}]}",
        "Hi| complete {'role':'assistant','content':'Hi','reasoning_details':[\
        {'type':'reasoning.text','text':'Hm','format':'v1','index':0,'signature':'s'}]}",
    );
    check(
        OpenAiChat,
        "{'choices':[{'delta':{'content':''}}]}
        {'choices':[{'delta':{'content':[{'type':'thinking','thinking':[{'type':'text','text':'H'}]}]}}]}
        {'choices':[{'delta':{'content':[{'type':'thinking','thinking':[{'type':'text','text':'m'}]}]}}]}
        {'choices':[{'delta':{'content':'Hi'},'finish_reason':'stop'}]}",
        "(H)|(m)|Hi| complete {'role':'assistant','content':[\
        {'type':'thinking','thinking':[{'type':'text','text':'Hm'}]},{'type':'text','text':'Hi'}]}",
    );
}

#[test]
fn a_name_that_comes_in_pieces_is_joined_before_it_is_announced() {
    let piece = |fields: &str| format!("{{'choices':[{{'delta':{{'tool_calls':[{{{fields}}}]}}}}]}}\n");
    for [first, second] in [
        ["'index':0,'id':'a','function':{'name':'get_'}", "'index':0,'function':{'name':'time'}"],
        ["'index':0,'id':'a','function':{'name':'get_'}", "'index':0,'id':'a','function':{'name':'time'}"],
        ["'index':0,'id':'a','function':{'name':'get_'}", "'index':0,'function':{'name':'get_time'}"],
        ["'id':'a','function':{'name':'get_'}", "'function':{'name':'time'}"],
    ] {
        check(
            OpenAiChat,
            &(piece(first) + &piece(second) + "{'choices':[{'finish_reason':'tool_calls'}]}"),
            "get_time#a| calls {'role':'assistant','content':null,'tool_calls':[\
            {'id':'a','function':{'name':'get_time','arguments':'{}'},'type':'function'}]}",
        );
    }
}

#[test]
fn a_call_that_is_streamed_at_two_indexes_is_one_call() {
    let chat = |index: u32, arguments: &str| {
        let call = format!("{{'index':{index},'id':'a','function':{{'name':'f','arguments':'{arguments}'}}}}");
        format!("{{'choices':[{{'delta':{{'tool_calls':[{call}]}}}}]}}\n")
    };
    let (whole, end) = (r"{\'p\':1}", "{'choices':[{'finish_reason':'tool_calls'}]}");
    let call =
        |arguments| format!("{{'id':'a','function':{{'name':'f','arguments':'{arguments}'}},'type':'function'}}");
    let calls = |calls: String| format!("f#a| calls {{'role':'assistant','content':null,'tool_calls':[{calls}]}}");
    for [first, second] in [[whole, whole], ["", whole], [whole, ""], [r"{\'p\'", ":1}"], [r"{\'p", whole]] {
        check(OpenAiChat, &(chat(0, first) + &chat(1, second) + end), &calls(call(whole)));
    }
    let other = r"{\'p\':2}";
    check(OpenAiChat, &(chat(0, whole) + &chat(1, other) + end), &calls(call(whole) + "," + &call(other)));

    for (dialect, event, end, message) in [
        (
            Anthropic,
            "{'type':'content_block_start','index':#,'content_block':{'type':'tool_use','id':'a','name':'f','input':{}}}",
            "{'type':'message_delta','delta':{'stop_reason':'tool_use'}}",
            "{'role':'assistant','content':[{'type':'tool_use','id':'a','name':'f','input':{}}]}",
        ),
        (
            OpenAiResponses,
            "{'type':'response.output_item.done','output_index':#,'item':{'type':'function_call','call_id':'a','name':'f'}}",
            "{'type':'response.completed'}",
            "[{'type':'function_call','call_id':'a','name':'f'}]",
        ),
        (
            Gemini,
            "{'candidates':[{'content':{'parts':[{'functionCall':{'id':'a','name':'f'}}]}}]}",
            "{'candidates':[{'finishReason':'STOP'}]}",
            "{'role':'model','parts':[{'functionCall':{'id':'a','name':'f'}}]}",
        ),
        (
            AiSdk,
            "{'type':'tool-call','toolCallId':'a','toolName':'f','input':{}}",
            "{'type':'finish','finishReason':'tool-calls'}",
            "{'role':'assistant','content':[{'type':'tool-call','toolCallId':'a','toolName':'f','input':{}}]}",
        ),
    ] {
        let events = [&event.replace('#', "0"), &event.replace('#', "1"), end].join("\n");
        check(dialect, &events, &format!("f#a| calls {message}"));
    }
}

#[test]
fn responses_items_are_taken_when_done() {
    check(
        OpenAiResponses,
        "{'type':'response.output_item.added','output_index':0,'item':{'type':'reasoning','encrypted_content':'par'}}
        {'type':'response.reasoning_summary_text.delta','output_index':0,'delta':'Hm'}
        {'type':'response.output_item.done','output_index':0,'item':{'type':'reasoning','encrypted_content':'whole'}}
        {'type':'response.output_text.delta','output_index':1,'delta':'Hi'}
        {'type':'response.output_item.added','output_index':2,'item':{'type':'function_call','call_id':'a','name':'f'}}
        {'type':'response.function_call_arguments.delta','output_index':2,'delta':'{}'}
        {'type':'response.completed','response':{'output':[],'usage':{'input_tokens':9,'output_tokens':3}}}",
        "(Hm)|Hi|f#a| calls [9, 3, 0, 0] [{'type':'reasoning','encrypted_content':'whole'},\
        {'type':'message','role':'assistant','content':[{'type':'output_text','text':'Hi','annotations':[]}]},\
        {'type':'function_call','call_id':'a','name':'f','arguments':'{}'}]",
    );
}

#[test]
fn gemini_text_is_joined_but_a_signed_part_stays_as_it_is() {
    check(
        Gemini,
        "{'candidates':[{'content':{'parts':[{'text':'Hm','thought':true},{'text':'H'}]}}],'usageMetadata':{'promptTokenCount':9}}
        {'candidates':[{'content':{'parts':[{'text':'i'},{'text':'','thoughtSignature':'s'},{'text':''}]}}]}
        {'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'candidatesTokenCount':2}}",
        "(Hm)|H|i| complete [9, 2, 0, 0] {'role':'model','parts':[\
        {'text':'Hm','thought':true},{'text':'Hi'},{'text':'','thoughtSignature':'s'}]}",
    );
}

#[test]
fn gemini_arguments_may_come_by_path() {
    check(
        Gemini,
        "{'candidates':[{'content':{'parts':[{'functionCall':{'name':'f','willContinue':true},'thoughtSignature':'s'}]}}]}
        {'candidates':[{'content':{'parts':[{'functionCall':{'partialArgs':[{'jsonPath':'$.a[0].b','stringValue':'x'}]}}]}}]}
        {'candidates':[{'content':{'parts':[{'functionCall':{'partialArgs':[{'jsonPath':'$.a[0].b','stringValue':'y'}]}}]}}]}
        {'candidates':[{'content':{'parts':[{'functionCall':{'partialArgs':[{'jsonPath':'$.n','numberValue':2}]}}]}}]}
        {'candidates':[{'content':{'parts':[{'functionCall':{}}]},'finishReason':'STOP'}]}",
        "f#| calls {'role':'model','parts':[\
        {'functionCall':{'name':'f','args':{'a':[{'b':'xy'}],'n':2}},'thoughtSignature':'s'}]}",
    );
}

#[test]
fn ai_sdk_steps_become_messages_with_their_provider_state() {
    check(
        AiSdk,
        "{'type':'reasoning-delta','id':'0','text':'Hm'}
        {'type':'reasoning-end','id':'0','providerMetadata':{'anthropic':{'signature':'s'}}}
        {'type':'tool-input-start','id':'a','toolName':'f'}
        {'type':'tool-call','toolCallId':'a','toolName':'f','input':{}}
        {'type':'tool-error','toolCallId':'a','toolName':'f','error':{'message':'No'}}
        {'type':'finish-step','finishReason':'tool-calls','usage':{'inputTokens':10}}
        {'type':'text-delta','id':'0','text':'Hi'}
        {'type':'finish-step','finishReason':'stop','usage':{'inputTokens':20}}
        {'type':'finish','finishReason':'stop','totalUsage':{'inputTokens':30}}",
        "(Hm)|f#a|Hi| complete [20, 0, 0, 0] {'role':'assistant','content':[\
        {'type':'reasoning','text':'Hm','providerOptions':{'anthropic':{'signature':'s'}}},\
        {'type':'tool-call','toolCallId':'a','toolName':'f','input':{}}]} {'role':'tool','content':[\
        {'type':'tool-result','toolCallId':'a','toolName':'f','output':{'type':'error-text','value':'No'}}]} \
        {'role':'assistant','content':[{'type':'text','text':'Hi'}]}",
    );
    check(AiSdk, "'H'\n'i'", "H|i| complete {'role':'assistant','content':'Hi'}");
}

#[test]
fn a_broken_stream_keeps_its_text_and_nothing_else() {
    let start = "{'type':'content_block_start','index':0,'content_block':{'type':'thinking','thinking':'Hm'}}
        {'type':'content_block_start','index':1,'content_block':{'type':'text','text':'Hi'}}
        {'type':'content_block_start','index':2,'content_block':{'type':'tool_use','id':'a','name':'f','input':{}}}";
    let kept = "error {'role':'assistant','content':'Hi'}";
    check(Anthropic, start, &format!("(Hm)|Hi|f#a| stream_ended/other {kept}"));
    let overloaded = "{'type':'error','error':{'type':'overloaded_error','message':'Overloaded'}}";
    check(Anthropic, &format!("{start}\n{overloaded}"), &format!("(Hm)|Hi|f#a| overloaded_error/throttled {kept}"));
}

#[test]
fn an_error_inside_a_stream_is_found_in_every_dialect() {
    let cases = [
        (OpenAiChat, "{'choices':[{'finish_reason':'error'}],'error':{'code':429,'message':'Later'}}", " /throttled "),
        (OpenAiResponses, "{'type':'error','code':'server_error','message':'Oops'}", " server_error/other "),
        (
            OpenAiResponses,
            "{'type':'response.failed','response':{'error':{'code':'context_length_exceeded'}}}",
            " context_length_exceeded/too_many_tokens ",
        ),
        (Gemini, "{'error':{'code':503,'status':'UNAVAILABLE'}}", " UNAVAILABLE/throttled "),
        (AiSdk, "{'type':'error','error':{'message':'No','statusCode':413,'responseBody':'x'}}", " /too_many_bytes "),
        (Anthropic, "{'choices':[{'delta':{'content':'Hi'}}]}", " invalid_response/other "),
    ];
    for (dialect, event, expected) in cases {
        check(dialect, event, expected);
    }
}

#[test]
fn a_body_need_not_be_events() {
    let chunk = "{'candidates':[{'content':{'parts':[{'text':'a'}]},'finishReason':'STOP'}]}";
    let cases = [
        (Gemini, format!("\u{feff}\r\n {chunk}\n"), " complete {'parts':[{'text':'a'}],'role':'model'}"),
        (Gemini, format!("[{chunk}\n,\r\n{chunk}]"), " complete {'role':'model','parts':[{'text':'aa'}]}"),
        (Gemini, format!("{chunk}\n{chunk}\n"), " complete {'role':'model','parts':[{'text':'aa'}]}"),
        (Gemini, "data: {}\n\n{\n  'error': {\n    'code': 503\n  }\n}\n".into(), " /throttled "),
        (
            OpenAiChat,
            "data: {'choices':\ndata: [{'delta':{'content':'a'}}]}\n\ndata: [DONE]".into(),
            "a| other {'role':'assistant','content':'a'}",
        ),
        (Gemini, format!("data: {chunk}"), " complete {'role':'model','parts':[{'text':'a'}]}"),
        (OpenAiChat, "data: {'choices':[]}\n\ndata: {'choi".into(), " stream_ended/other "),
        (OpenAiChat, "event: error\ndata: Too many requests\n\n".into(), " /throttled "),
        (OpenAiChat, "<html>Sign in</html>".into(), " /other "),
        (OpenAiChat, "data: {oops}\n\n".into(), " invalid_response/other "),
        (OpenAiChat, String::new(), " stream_ended/other "),
    ];
    for (dialect, body, expected) in cases {
        let body = body.replace('\'', "\"");
        assert_eq!(from_pieces(dialect, &body.as_bytes().chunks(3).collect::<Vec<_>>()), expected, "{body}");
    }
}

#[test]
fn a_response_that_never_ends_is_stopped() {
    let megabyte = "x".repeat(1 << 20);
    let event = json(&format!("{{'choices':[{{'delta':{{'refusal':'{megabyte}'}}}}]}}"));
    let count = 2 * (MESSAGE_BYTES_MAX >> 20);
    assert_eq!(from_events(OpenAiChat, &vec![event; count]), " limit_exceeded/other ");
    assert_eq!(from_pieces(OpenAiChat, &vec![megabyte.as_bytes(); count]), " limit_exceeded/other ");
}
