"""The peer of one_question.py: the least that a transformers script must do to ask about an end time.

It puts two questions to the bare base model in one batch, offline: the order of the starts, and the duration without
its story. It neither loads an adapter nor applies a rule.
"""

import sys

import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

base_model, *questions = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(base_model, local_files_only=True)
model = T5ForConditionalGeneration.from_pretrained(base_model, local_files_only=True)
answers = tokenizer.encode("before after minutes hours days weeks months years decades", add_special_tokens=False)
with torch.inference_mode():
    inputs = tokenizer(questions, padding=True, return_tensors="pt")
    print(model(**inputs, decoder_input_ids=torch.tensor([[0, answers[0]]] * len(questions))).logits[..., answers])
