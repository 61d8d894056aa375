"""Regex cleanup and then string_grouper, Parquet to Parquet: group_descriptors.py IN OUT THREADS"""

import sys

import numpy as np
import pandas as pd
from cleanco import basename
from string_grouper import group_similar_strings

source, target, threads = sys.argv[1:]
rows = pd.read_parquet(source)
descriptors = rows["descriptor"].dropna().drop_duplicates()

names = descriptors.str.upper()
for pattern in (
    r"^(?:(?:PAYPAL|SQ|SP|TST|PP|IZ|EB|SUMUP)[ *]+)+|^WWW\.",
    r"\.(?:COM|CA|CO\.UK).*",
    r"(?<=\w\w)(?:[*#]| ?\d{3}).*",
):
    names = names.str.replace(pattern, "", regex=True)
names = names.str.replace(r"[^\w ]", "", regex=True).map(basename).str.strip().where(lambda s: s != "", descriptors)

distinct = names.drop_duplicates()
groups = group_similar_strings(
    distinct,
    min_similarity=0.7,
    ignore_index=True,
    number_of_processes=int(threads),
    tfidf_matrix_dtype=np.float32,
    normalize_to_ascii=any(map(str.isascii, distinct[:100])),  # it would leave nothing of CJK
)
merchants = dict(zip(descriptors, names.map(dict(zip(distinct, groups, strict=True))), strict=True))
rows["merchant_id"] = rows["merchant_name"] = rows["descriptor"].map(merchants)
rows.to_parquet(target)
