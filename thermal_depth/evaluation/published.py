"""The two papers' own figures. None of them was measured with this software."""

from thermal_depth.evaluation.tables import published_row

_MS2_COLUMNS = ("AbsRel", "SqRel", "RMSE", "RMSE log", "δ1", "δ2", "δ3")
_OBV_COLUMNS = ("AbsRel", "RMSE", "log10", "δ1", "δ2", "δ3")
UNSTATED = "not stated"

RTFUSION = [
    published_row(method, "all", UNSTATED, dict(zip(_MS2_COLUMNS, figures, strict=True)))
    for method, figures in {
        "RTFusion": (0.104, 0.942, 4.997, 0.186, 0.895, 0.974, 0.991),
        "MCT": (0.116, 1.015, 5.192, 0.202, 0.884, 0.951, 0.980),
        "MURF": (0.121, 1.062, 5.124, 0.210, 0.869, 0.948, 0.973),
    }.items()
] + [
    published_row("RTFusion without MCA", "all", UNSTATED, {"AbsRel": 0.121, "RMSE": 5.226}),
    published_row("RTFusion without ESEM", "all", UNSTATED, {"AbsRel": 0.119, "RMSE": 5.228}),
]
RTFUSION_NOTE = (
    "Published: fusion's AbsRel is below RGB's by 0.045 at night and 0.008 in rain, "
    "and below thermal's by 0.009 at night and 0.015 in rain."
)

LINES = [
    published_row(method, "all", UNSTATED, dict(zip(_OBV_COLUMNS, figures, strict=True)))
    for method, figures in {
        "rgb": (0.3140, 1.2442, 0.3800, 0.4955, 0.7759, 0.9015),
        "lines": (0.4136, 1.5156, 0.4398, 0.3981, 0.6906, 0.8635),
    }.items()
]
LINES_NOTE = "As in the paper, the depth camera's picture is only resized, not registered to the others."
