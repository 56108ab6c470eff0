import zipfile

import numpy as np
import pytest

from tcoot_jax import InputError
from tcoot_jax.io.labels import format_regions, read_regions, read_values


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "labels.txt").write_bytes(text.encode())
        return read_regions(tmp_path / "labels.txt", **options).boxes

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\n5,6,7,8",
        "frame,h,w,y,x,note\n0,40,30,2,1.5,seen\n1,8,7,6,5,seen",
        "ymin,xmin,height,width\n2,1.5,40,30\n6,5,8,7",
        "row,col,height,width\n2,1.5,40,30\n6,5,8,7",
        "# y x h w\n2 1.5 40 30\n6 5 8 7",
        "#,x,y,w,h\n1,1.5,2,30,40\n2,5,6,7,8",
        "bbox_x1,bbox_y1,bbox_w,bbox_h\n1.5,2,30,40\n5,6,7,8",
        "Car at top left\n1.5,2,30,40\n5,6,7,8",
        "1.5\t2\t30\t40\r\n5\t6\t7\t8\r\n\r\n",
        "\ufeff1.5, 2, 30, 40,\n\n5  6  7  8 \n",
        "Boxes for clip 7\nx;y;w;h\n1,5;2;30;40\n5;6;7;8\n",
        '"x","y","width","height"\n"1.5","2","30","40"\n"5","6","7","8"\n,,,\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text).tolist() == [[1.5, 2, 30, 40], [5, 6, 7, 8]]


def test_absent_targets_become_nan(read):
    assert np.isnan(read("NaN,NaN,NaN,NaN\n0,0,0,0\n-1,-1,-1,-1\n0,0,0,0,0,0,0,0\n0")).all()
    assert np.isnan(read("x1,y1,x2,y2,x3,y3,x4,y4\n0,0,0,0")).all()


def test_polygons_keep_their_centre_and_area(read):
    boxes = read("x1,y1,x2,y2,x3,y3,x4,y4\n1,2,11,2,11,6,1,6\n10,0,20,10,10,20,0,10")
    side = 200**0.5
    np.testing.assert_allclose(boxes, [[1, 2, 10, 4], [10 - side / 2, 10 - side / 2, side, side]])


def test_one_based_files_round_trip(read, tmp_path):
    boxes = read("1,1,10,20", first_pixel=1)
    assert boxes.tolist() == [[0, 0, 10, 20]]
    text = "1\n1.000,1.500,10.000,20.000\n2\n0\n"
    (tmp_path / "out.txt").write_text(text)
    assert format_regions(read_regions(tmp_path / "out.txt", 1), 1) == text


@pytest.mark.parametrize("text", ["0,1,1", "0\r\n1\r\n\r\n1", "\ufeffoccluded\n0\n1\n1\n", "0 1 1"])
def test_flags_in_a_row_or_a_column(tmp_path, text):
    (tmp_path / "flags").write_bytes(text.encode())
    assert read_values(tmp_path / "flags").tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n1,2,x,4", "line 2: 'x' is not a number"),
        ("1,2,3,4\n0,1,2,3,4", "line 2: 5 numbers"),
        ("1,,3,4", "line 1"),
        ("1,5 2,5 3,5 4,5", "line 1"),
        ("x1,y1,x2,y2\n1,2,3,4", "must be x, y, w, h"),
        ("cx,cy,w,h\n1,2,3,4", "line 2: the columns must be x, y, w, h"),
        *(
            (f"{heading}\n1,2,3,4", "labels.txt, line 2: the columns must be")
            for heading in (
                "x0,y0,x1,y1",
                "xtl,ytl,xbr,ybr",
                "bbox_x1,bbox_y1,bbox_x2,bbox_y2",
                "# x1 y1 x2 y2",
                "# columns: left top right bottom",
                "xa,ya,xb,yb",
            )
        ),
        ("id,width,height,class,xmin,ymin,xmax,ymax\n1,2,3,4,5,6,7,8", "must be x, y, w, h"),
        ("1,2,3,4\n17", "line 2: 1 numbers"),
        ('{"exist": [1], "gt_rect": [[1, 2, 3]]}', "expected JSON"),
        ('{"exist": [1, 1], "gt_rect": [[1, 2, 3, 4]]}', "expected JSON"),
        ("frame,id,xmin,ymin,xmax,ymax,score,class\n1,2,3,4,5,6,7,8", "must be x, y, w, h"),
        ("frame,x,y,w,h\n2,1,2,3,4\n1,1,2,3,4", "line 3: frame 1 comes after frame 2"),
        ("inf,2,3,4", "line 1: 'inf' is not a number"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_every_real_file_parses(shared, tmp_path):
    with zipfile.ZipFile(shared / "labels.zip") as archive:
        archive.extractall(tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".csv"]
    assert len(files) > 900
    for path in files:
        if path.parent.name == "att":
            assert len(read_values(path)) in (10, 16)
        else:
            rows = list(filter(str.strip, path.read_text().splitlines()))
            assert len(read_regions(path).boxes) == len(rows)
