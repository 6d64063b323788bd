import pytest

from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import sentence_spans
from symtime_jax.timeline.entries.labels import label_of


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


@pytest.mark.parametrize(
    "cited",
    [
        "I.R.C. sec. 465(b)",
        "I.R.C. Sec. 465 and Treas. Reg. § 1.465-1",
        "Rev. Rul. 2001-3, 2001-1 C.B. 319,",
        "WIS. STAT. § 704.90(2m), subd. (6)(a)",
        "Appeals Bd. Prac. & Proc. § 1.3",
        "N.H. Rev. Stat. Ann. 186-C:9",
        "Murphy v. Timberlane Regional Sch. Dist., 973 F.2d 13,",
        "5 Harv. L. Rev. 12",
        "N. Engl. J. Med. 12, vol. 3, ed. 2",
        "Prop. 8, sched. 2, ss. 3-4",
        "Eq. 3, Tab. 2 and Ref. 4",
        "Possinger Decl., Exs. 6 and 9, paras. 29 and 30,",
    ],
)
def test_a_citation_ends_no_sentence_and_no_parse(cited):
    sentence = f"He failed to establish amounts at risk under {cited} to entitle him to deduct the losses."
    assert sentences(f"{sentence} The court agreed.") == [sentence, "The court agreed."]
    [parsed] = parse([sentence])
    assert len(list(parsed.sents)) == 1


@pytest.mark.parametrize(
    "pair",
    [
        ("He met Ann.", "Bo left."),
        ("She took one tab.", "12 days later she fell."),
        ("He closed the tab.", "Bo left."),
        ("They went to Rome.", "J. Smith stayed."),
        ("It went to the Zoning Bd.", "The board agreed."),
    ],
)
def test_a_word_that_may_be_an_abbreviation_can_still_end_a_sentence(pair):
    assert sentences(" ".join(pair)) == list(pair)


def test_a_label_keeps_the_number_that_it_cites():
    [parsed] = parse(
        ["Held: P-H's guarantee established amounts at risk under I.R.C. sec. 465 to entitle him to deduct the losses."]
    )
    verb, other = (token for token in parsed if token.text in ("established", "entitle"))
    assert "under I.R.C. sec. 465" in label_of(verb, verb, [other])
