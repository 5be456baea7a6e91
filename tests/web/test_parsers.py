"""Any text gives a result or a refusal."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emorank import UsageError
from emorank.web.address import Address, origin_of
from emorank.web.serve.multipart import parts_of


def joined(pieces, most):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=most).map("".join)


URLS = joined(["http://", "https://", "a.example", "::1", "0.0.0.0", "80", "99999", *"[]:/@.%#? ü\n\0"], 6)
FORMS = joined(
    ["--b", "--", "\r\n", "\r\n\r\n", "\r\n--b", "Content-Disposition:", "; name=", "; filename=", '"', "\\"], 16
)
TYPE = "multipart/form-data; boundary=b"


@settings(max_examples=200)
@given(st.sampled_from(["127.0.0.1", "::"]) | URLS, st.none() | URLS.map("https://".__add__) | URLS)
def test_an_address_goes_by_the_name_in_its_links(host, public_url):
    try:
        address = Address(host, 8000, public_url)
    except UsageError as error:
        assert str(error).startswith(("--host", "--public-url"))
    else:
        assert origin_of(address.url)[1] in address.names and address.url.endswith("/")


@pytest.mark.parametrize("host", ["0.0.0.0:8000", "http://localhost", "[::1]", "a..b"])
def test_a_host_is_a_name_or_a_number_alone(host):
    with pytest.raises(UsageError, match="--host takes"):
        Address(host)


def test_a_name_with_accents_is_known_as_browsers_send_it():
    assert "xn--hrtest-wxa.example" in Address(public_url="https://hörtest.example").names


@settings(max_examples=200)
@given(FORMS.map("--b".__add__) | FORMS, st.just(TYPE) | joined(["; boundary=", '"', "b"], 4))
def test_any_form_gives_parts_in_order_or_a_refusal(text, content_type):
    body, ends = text.encode(), [0]
    with suppress(UsageError):
        for part in parts_of(body, content_type):
            ends += [part.start, part.end]
    assert ends == sorted(ends) and ends[-1] <= len(body)


@given(st.lists(FORMS.filter(lambda text: "\r\n--b" not in f"\r\n{text}").map(str.encode), max_size=3))
def test_a_forms_files_come_back_as_they_were_sent(files):
    head = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a;\\"b.wav"\r\n\r\n'
    body = b"".join(head + content + b"\r\n" for content in files) + b"--b--\r\n"
    found = [(part.field, part.filename, body[part.start : part.end]) for part in parts_of(body, TYPE)]
    assert found == [("f", 'a;"b.wav', content) for content in files]
