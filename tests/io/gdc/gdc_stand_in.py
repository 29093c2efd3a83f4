"""A loopback server that answers as the GDC's documentation says, with invented cases and planted faults."""

import hashlib
import io
import json
import socket
import struct
import sys
import tarfile
import threading
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np

RELEASE = "Data Release 45.0 - December 04, 2025"
GENES = [
    ("ENSG00000000003.15", "TSPAN6"), ("ENSG00000000419.13", "DPM1"), ("ENSG00000002586.20", "CD99"),
    ("ENSG00000002586.20_PAR_Y", "CD99"), *((f"ENSG00000{100000 + number}.1", f"G{number}") for number in range(800)),
]  # fmt: skip
LENGTHS = np.arange(len(GENES)) * 5 + 900


def star_text(counts):
    rate = counts / LENGTHS
    columns = [counts, counts // 2, counts - counts // 2, 1e6 * rate / rate.sum(), 1e9 * rate / counts.sum()]
    columns.append(1e9 * rate / np.quantile(counts, 0.75) / len(counts))
    lines = [
        "# gene-model: GENCODE v36",
        "gene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded",
        *(f"N_{name}\t\t\t9999\t9999\t9999\t\t\t" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")),
        *(
            f"{gene}\t{name}\tprotein_coding\t{a}\t{b}\t{c}\t{tpm:.4f}\t{fpkm:.4f}\t{uq:.4f}"
            for (gene, name), a, b, c, tpm, fpkm, uq in zip(GENES, *columns, strict=True)
        ),
    ]  # fmt: skip
    return "\n".join([*lines, ""]).encode()


def name_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def diagnosis(stage, primary=True, **more):
    kind = "primary" if primary else "Prior primary"
    return {
        "ajcc_pathologic_stage": stage,
        "diagnosis_is_primary_disease": primary,
        "classification_of_tumor": kind,
    } | more


def sample(aliquot, kind="Primary Tumor", preservation="OCT"):
    return {
        "submitter_id": "-".join(aliquot.split("-")[:4]),
        "sample_type": kind,
        "tissue_type": "Normal" if "Normal" in kind else "Tumor",
        "tumor_descriptor": "Not Applicable" if "Normal" in kind else "Primary",
        "specimen_type": "Solid Tissue",
        "preservation_method": preservation,
        "portions": [{"analytes": [{"aliquots": [{"submitter_id": aliquot}]}]}],
    }


def cptac_case(patient, site, disease, organ, kinds=("Primary Tumor",)):
    return {
        "primary_site": site,
        "disease_type": disease,
        "diagnoses": [
            diagnosis("Stage I", primary=False, tissue_or_organ_of_origin="Prostate gland"),
            diagnosis("Stage II", tissue_or_organ_of_origin=organ),
        ],
        "files": [
            sample(f"CPT{patient[-5:]}000{number}", kind) | {"submitter_id": f"{patient}-0{number}"}
            for number, kind in enumerate(kinds, 1)
        ],
    }


ADENOCARCINOMA, SQUAMOUS = "Adenomas and Adenocarcinomas", "Squamous Cell Neoplasms"
CASES = {
    "TCGA-KIRP": {
        "TCGA-AA-0001": {
            "demographic": {"vital_status": "Dead", "days_to_death": 400},
            "diagnoses": [
                diagnosis("Stage IV", primary=False, icd_10_code="C61"),
                diagnosis("Stage I", icd_10_code="C64.1", ajcc_clinical_stage="Stage II", days_to_last_follow_up=900.0),
            ],
            "files": [
                sample("TCGA-AA-0001-01A-11R-A100-07"),
                sample("TCGA-AA-0001-11A-01R-A100-07", "Solid Tissue Normal"),
            ],
        },
        "TCGA-AA-0002": {
            "demographic": {"vital_status": "Alive", "days_to_death": None},
            "diagnoses": [diagnosis("Stage IIIA", days_to_last_follow_up=100.0)],
            "follow_ups": [{"days_to_follow_up": 700}, {"days_to_follow_up": None}],
            "files": [
                sample("TCGA-AA-0002-01A-11R-A100-07"),
                sample("TCGA-AA-0002-01B-04R-A277-07", preservation="FFPE"),
            ],
        },
        "TCGA-AA-0003": {  # no flag, and two files of one aliquot
            "demographic": {"vital_status": "Not Reported"},
            "diagnoses": [
                {"ajcc_pathologic_stage": "Stage IV", "classification_of_tumor": "metastasis"},
                {"ajcc_pathologic_stage": "Stage II", "classification_of_tumor": "primary"},
            ],
            "files": [sample("TCGA-AA-0003-01A-11R-A100-07")] * 2,
        },
        "TCGA-AA-0004": {"files": [sample("TCGA-AA-0004-01A-11R-A100-07")]},
    },
    "TARGET-WT": {
        "TARGET-50-PAAAAA": {
            "primary_site": "Kidney",
            "demographic": {"vital_status": "Alive"},
            "diagnoses": [{"cog_renal_stage": "Stage III", "icd_10_code": "C64.9", "days_to_last_follow_up": 2000}],
            "files": [sample("TARGET-50-PAAAAA-01A-01R")],
        }
    },
    "CPTAC-3": {
        case[0]: cptac_case(*case)
        for case in [
            ("C3L-90001", "Kidney", ADENOCARCINOMA, "Kidney, NOS", ["Primary Tumor", "Solid Tissue Normal"]),
            ("C3L-90002", "Bronchus and lung", SQUAMOUS, "Upper lobe, lung"),
            ("C3L-90003", "Kidney", ADENOCARCINOMA, "Kidney, NOS"),
            ("C3L-90004", "Uterus, NOS", ADENOCARCINOMA, "Endometrium"),
            ("C3L-90005", "Brain", "Gliomas", "Brain, NOS", []),
            ("C3L-90006", None, None, None),
        ]
    },
}


def cases_of(adata):
    """A simulated cohort of `len(GENES)` genes, with projects, stages and follow-up, as the stand-in's cases."""
    cases = defaultdict(dict)
    for number, (_, rows) in enumerate(adata.obs.groupby("patient", observed=True)):
        patient, first = f"TCGA-AA-{number:04d}", rows.iloc[0]
        dead, stage = first["vital_status"] == "Dead", first["ajcc_pathologic_stage"]
        known = {"icd_10_code": "C64.1" if "KIRP" in first["project"] else "C64.9", "ajcc_clinical_stage": stage}
        known["age_at_diagnosis"] = 15_000 + number * 7919 % 14_000
        cases[first["project"]][patient] = {
            "demographic": {
                "vital_status": first["vital_status"],
                "days_to_death": first["survival_days"] if dead else None,
            },
            "diagnoses": [
                diagnosis(stage if number % 20 else None, days_to_last_follow_up=first["survival_days"], **known)
            ],
            "files": [
                sample(f"{patient}-{'11' if 'Normal' in kind else '01'}A-11R-A100-07", kind)
                for kind in rows["sample_type"]
            ],
            "counts": adata[rows.index].X.astype(np.int64),
        }
    return cases


def values_at(record, path):
    found = [record]
    for step in path.split("."):
        found = [item[step] for item in found if step in item]
        found = [one for item in found for one in (item if isinstance(item, list) else [item])]
    return found


def passes(record, condition, endpoint):
    if condition["op"] in ("and", "or"):
        return (all if condition["op"] == "and" else any)(
            passes(record, part, endpoint) for part in condition["content"]
        )
    wanted = condition["content"]["value"]
    found = values_at(record, condition["content"]["field"].removeprefix(f"{endpoint}."))
    return bool(set(found) & set(wanted if isinstance(wanted, list) else [wanted]))


def narrowed(record, fields, groups):
    """Only the `fields` asked for, and the plain values of the expanded `groups`."""
    if isinstance(record, list):
        return [narrowed(item, fields, groups) for item in record]
    kept = {}
    for name, value in record.items():
        below = [
            {path.partition(".")[2] for path in paths if path.partition(".")[0] == name} for paths in (fields, groups)
        ]
        if not isinstance(value, list | dict):
            if name in fields or "" in groups:
                kept[name] = value
        elif any(below):
            kept[name] = narrowed(value, *below)
    return kept


class StandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, cases=CASES):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults, self.requests, self.sent = defaultdict(list), [], []
        self.stalled, self.resume = threading.Event(), threading.Event()
        self.records, self.content, self.counts = {"files": [], "cases": []}, {}, {}
        self.projects = list(cases)
        rng = np.random.default_rng(0)
        for project, patients in cases.items():
            for patient, case in patients.items():
                known = {"case_id": name_id(patient), "submitter_id": patient, "project": {"project_id": project}}
                self.records["cases"].append(
                    {"id": known["case_id"], **known, **{k: v for k, v in case.items() if k not in ("files", "counts")}}
                )
                for number, one in enumerate(case["files"]):
                    counts = (
                        case["counts"][number] if "counts" in case else rng.poisson(rng.lognormal(5, 1, len(GENES)))
                    )
                    self.add_file(name_id(f"{patient}/{number}"), known | {"samples": [one]}, counts)
        closed = self.records["files"][0] | {"id": "closed", "file_id": "closed", "access": "controlled"}
        self.records["files"].append(closed)

    def add_file(self, file_id, case, counts):
        self.counts[file_id], self.content[file_id] = counts, star_text(counts)
        self.records["files"].append(
            {
                "id": file_id, "file_id": file_id,
                "file_name": f"{name_id(file_id)}.rna_seq.augmented_star_gene_counts.tsv",
                "md5sum": hashlib.md5(self.content[file_id]).hexdigest(), "file_size": len(self.content[file_id]),
                "state": "released", "access": "open", "data_category": "Transcriptome Profiling", "data_format": "TSV",
                "data_type": "Gene Expression Quantification", "experimental_strategy": "RNA-Seq", "cases": [case],
                "analysis": {"analysis_id": name_id(f"analysis {file_id}"), "workflow_type": "STAR - Counts"},
            }
        )  # fmt: skip

    def downloads(self):
        return [request for request in self.requests if request[0] == "data"]

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that hangs up is part of the tests
            super().handle_error(request, address)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.answer(query | ({"filters": json.loads(query["filters"])} if "filters" in query else {}))

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def answer(self, query):
        endpoint, _, name = urlsplit(self.path).path.strip("/").partition("/")
        self.server.requests.append((endpoint, name, self.headers.get("Range")))
        # TCGAbiolinks searches by GET, so its lists can be faulted apart from the native client's.
        kinds = ["resume"] * ("Range" in self.headers) + [f"{self.command} {endpoint}", endpoint]
        waiting = next(filter(None, (self.server.faults[kind] for kind in kinds)), None)
        self.fault = waiting.pop(0) if waiting else None
        if self.fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif isinstance(self.fault, int):
            self.send(b'{"error": "planted"}', self.fault, {"Retry-After": "1"} if self.fault == 429 else {})
        elif endpoint == "data":
            self.send_files([name] if name else np.ravel(query["ids"]).tolist())
        else:
            self.send(
                json.dumps(self.document(endpoint, name, query)).encode(), headers={"Content-Type": "application/json"}
            )

    def document(self, endpoint, name, query):
        if endpoint == "status":
            return {"status": "OK", "commit": "0", "tag": "8.5.0", "version": 1, "data_release": RELEASE}
        if endpoint == "projects" and name:
            category = {
                "data_category": "Transcriptome Profiling",
                "file_count": len(self.server.content),
                "case_count": 1,
            }
            return {"data": {"summary": {"data_categories": [category]}}, "warnings": {}}
        if endpoint == "projects":
            return {"data": {"hits": [{"id": name, "project_id": name, "name": name} for name in self.server.projects]}}
        found = [record for record in self.server.records[endpoint] if passes(record, query["filters"], endpoint)]
        found.sort(key=lambda record: record["id"])
        start, size = int(query.get("from", 0)), int(query.get("size", 10))
        fields, groups = (set(filter(None, query.get(key, "").split(","))) for key in ("fields", "expand"))
        page = [] if self.fault == "empty page" else found[start : start + size]
        hits = [
            {"id": record["id"]} | narrowed(record, fields, groups | (set() if fields else {""})) for record in page
        ]
        pagination = {
            "count": len(hits),
            "total": len(found),
            "size": size,
            "from": start,
            "pages": -(-len(found) // size),
        }
        return {"data": {"hits": hits, "pagination": pagination}, "warnings": {}}

    def send_files(self, ids):
        self.server.sent += ids
        contents = {file_id: self.server.content[file_id] for file_id in ids}
        if self.fault == "wrong md5":
            contents[ids[0]] = contents[ids[0]][:-3] + b"x" + contents[ids[0]][-2:]
        if len(ids) > 1:
            names = {record["id"]: record["file_name"] for record in self.server.records["files"]}
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w:gz") as archive:
                for name, content in {
                    "MANIFEST.txt": b"id\n",
                    **{f"{key}/{names[key]}": body for key, body in contents.items()},
                }.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
            self.send(packed.getvalue())
        elif self.headers.get("Range") and self.fault != "ignored range":
            start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            body = contents[ids[0]]
            part = b"" if self.fault == "empty range" else body[start : end + 1]
            self.send(part, 206, {"Content-Range": f"bytes {start}-{end}/{len(body)}"})
        else:
            self.send(contents[ids[0]])

    def send(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in (
            (headers or {}) | ({} if self.fault == "cut, no length" else {"Content-Length": len(body)})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) * 2 // 3] if self.fault in ("cut", "cut, no length", "stall") else body)
        if self.fault == "stall":
            self.server.stalled.set()
            self.server.resume.wait(60)
