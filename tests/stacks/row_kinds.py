"""Three rows of each kind that TRL or we take."""

from text_files import sentence, turns

TOOLS = [{"type": "function", "function": {"name": "f"}}]
ALPACA = "Below is an instruction that describes a task{}. Write a response that appropriately completes the request."
CONTEXT = ", paired with an input that provides further context"
ROWS = range(3)


def chat(n):
    return turns(*(sentence(n + at) for at in range(2 + 2 * (n % 2))))


def alpaca_prompt(n):
    start, context = ALPACA.format(CONTEXT if n else ""), f"### Input:\n{sentence(n)}\n\n" if n else ""
    return f"{start}\n\n### Instruction:\nDo it\n\n{context}### Response:"


# Each kind as we are given it, and as TRL is if that differs.
CHATS = {
    "messages": ([{"messages": chat(n)} for n in ROWS], None),
    "tools": (
        [{"messages": chat(n), "tools": TOOLS * n, "chat_template_kwargs": {"mood": "warm"}} for n in ROWS],
        None,
    ),
    "turns": ([{"prompt": chat(n)[:-1], "completion": chat(n)[-1:]} for n in ROWS], None),
    "sharegpt": (
        [
            {
                "conversations": [
                    {"from": ["human", "gpt"][at % 2], "value": m["content"]} for at, m in enumerate(chat(n))
                ]
            }
            for n in ROWS
        ],
        [{"messages": chat(n)} for n in ROWS],
    ),
}
KINDS = CHATS | {
    "text": ([{"text": text} for text in [sentence(0), "<s>fox</s>", sentence(1, 300)]], None),
    "strings": ([{"prompt": f"the{end}", "completion": "fox jumps"} for end in ["\n", " ", " fo"]], None),
    "alpaca": (
        [{"instruction": "Do it", "input": sentence(n) if n else "", "output": sentence(n + 1)} for n in ROWS],
        [{"prompt": alpaca_prompt(n), "completion": sentence(n + 1)} for n in ROWS],
    ),
}
