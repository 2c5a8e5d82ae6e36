import pytest

from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.io.source import BLOCK_BYTES, open_source
from autofs.corpus.io.word_list import read_word_list
from autofs.errors import InputError

RUSSIAN = "Посылка так и не пришла, верните мне деньги за этот заказ"
CHINESE = "我的包裹還沒有到，請幫我查一下它現在在哪裡"
SAMPLES = {
    "cp1250": "Przesyłka nie dotarła, proszę o zwrot pieniędzy za zamówienie",
    "cp1251": RUSSIAN,
    "cp1253": "Το δέμα δεν έφτασε ακόμα, παρακαλώ επιστρέψτε τα χρήματα",
    "cp1254": "Kargom hâlâ gelmedi, siparişimin iadesini istiyorum, ağır bir sorun",
    "cp1255": "החבילה עדיין לא הגיעה, אני מבקש החזר כספי על ההזמנה",
    "cp1256": "لم يصل الطرد حتى الآن وأريد استرداد المبلغ من فضلكم",
    "cp1257": "Siuntinys dar neatėjo, prašau grąžinti pinigus už šį užsakymą",
    "cp874": "พัสดุยังมาไม่ถึง กรุณาคืนเงินให้ฉันด้วย",
    "cp866": RUSSIAN,
    "koi8-r": RUSSIAN,
    "euc-jp": "荷物がまだ届いていません。確認してください",
    "big5": CHINESE,
}


@pytest.mark.parametrize("encoding", SAMPLES)
def test_decoded_text_detects_legacy_encoding(save_file, encoding):
    content = "".join(f"{SAMPLES[encoding]} {index}\n" for index in range(10))
    assert DecodedText(open_source(save_file(content.encode(encoding))), None).read() == content


@pytest.mark.parametrize("encoding", SAMPLES)
def test_decoded_text_detects_legacy_encoding_after_ascii_rows(save_file, encoding):
    content = "the parcel never came,delivery\n" * 20_000 + f"{SAMPLES[encoding]}\n" * 10
    assert DecodedText(open_source(save_file(content.encode(encoding))), None).read().endswith(f"{SAMPLES[encoding]}\n")


@pytest.mark.parametrize("first_line", ["plain", "it\u2019s late"])
@pytest.mark.parametrize("ascii_row_count", [15_000, 60_000])
def test_decoded_text_detects_single_late_cyrillic_row(save_file, first_line, ascii_row_count):
    content = f"{first_line}\n" + "the parcel never came,delivery\n" * ascii_row_count + RUSSIAN
    assert DecodedText(open_source(save_file(content.encode("cp1251"))), None).read().endswith(RUSSIAN)


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp1257", "cp874"])
def test_decoded_text_detects_legacy_encoding_after_curly_quotes(save_file, encoding):
    lines = [f"\u201cparcel {index}\u201d hasn\u2019t come\n" for index in range(2000)]
    content = "".join(lines) + f"{SAMPLES[encoding]}\n" * 10
    assert DecodedText(open_source(save_file(content.encode(encoding))), None).read().endswith(f"{SAMPLES[encoding]}\n")


def test_decoded_text_uses_declared_encoding(save_file):
    padding = "<!-- comment -->" * 50
    content = f'<html>{padding}<meta charset="windows-1250">{padding}<p>koń'
    assert DecodedText(open_source(save_file(content.encode("cp1250"))), None).read() == content


@pytest.mark.parametrize("line_ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("sample", ["café", RUSSIAN, CHINESE])
def test_decoded_text_rejects_utf8_with_stray_byte(save_file, sample, line_ending):
    path = save_file(line_ending.join([b"text", sample.encode(), b"can\x92t log in", b"end"]))
    with pytest.raises(InputError, match=r"not all utf-8 text \(byte 0x92 in line 3\)"):
        DecodedText(open_source(path), None)


def test_decoded_text_rejects_concatenated_utf8_and_legacy_files(save_file):
    path = save_file(f"{RUSSIAN}\n".encode() * 5 + f"{RUSSIAN}\n".encode("cp1251") * 15)
    with pytest.raises(InputError, match="line 6"):
        DecodedText(open_source(path), None)


def test_encoding_advice_reads_legacy_file_that_resembles_utf8(read):
    content = "text,label\nSÃ£o Paulo,a\nle café,b\n".encode("cp1252")
    with pytest.raises(InputError, match="name it with --encoding"):
        read(content)
    assert read(content, encoding="cp1252").texts == ["SÃ£o Paulo", "le café"]


def test_encoding_advice_reads_file_that_resembles_binary_data(read, rows, to_csv, get_pairs):
    content = to_csv([("text", "label"), *rows]).encode("utf-32-be")
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert get_pairs(read(content, encoding="utf-32-be")) == rows


def test_decoded_text_lines_keep_line_endings_across_blocks(save_file):
    lines = ["a" * (BLOCK_BYTES - 1) + "\r\n", "b\r", "c\n", "d\u2028e"]
    text = DecodedText(open_source(save_file("".join(lines))), None)
    assert list(text.iter_lines(keep_line_endings=True)) == lines
    assert list(text.iter_lines()) == ["a" * (BLOCK_BYTES - 1) + "\n", "b\n", "c\n", "d\u2028e"]


def test_word_list_rejects_stray_byte(save_file):
    with pytest.raises(InputError, match=r"line 2\)\. Give a UTF-8"):
        read_word_list(save_file("café\n".encode() + b"th\xe9\n"))
