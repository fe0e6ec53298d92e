import pandas as pd

import chaingraph as cg


def test_the_icu_counts_are_those_of_the_patients(shared_data):
    counts = cg.datasets.icu().set_index(["sta", "gender", "can", "type"])["count"]
    patients = pd.read_csv(shared_data / "tables" / "icu.csv")
    assert counts[counts > 0].to_dict() == patients.value_counts(counts.index.names).to_dict()


def test_diabetes_is_in_layers_and_in_its_own_units():
    layers = cg.datasets.diabetes()
    assert [table.shape for table in layers.values()] == [(442, 2), (442, 8), (442, 1)]
    first_patient = pd.concat(layers.values(), axis=1).iloc[0]
    assert first_patient[["age", "bmi", "hdl", "progression"]].tolist() == [59, 32.1, 38, 151]
