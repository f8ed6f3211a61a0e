"""The tables of the settings file."""

from monitor.settings.alerts import AlertsSettings
from monitor.settings.cluster import ClusterSettings
from monitor.settings.inputs import InputsSettings
from monitor.settings.labels import LabelsSettings
from monitor.settings.limits import LimitsSettings
from monitor.settings.methods import MethodsSettings
from monitor.settings.objectives import ObjectivesSettings
from monitor.settings.routing import RoutingSettings
from monitor.settings.section import Section
from monitor.settings.serve import ServeSettings


class Settings(Section):
    """All settings. `Settings()` gives the defaults, whatever the environment holds."""

    inputs: InputsSettings = InputsSettings()
    objectives: ObjectivesSettings = ObjectivesSettings()
    labels: LabelsSettings = LabelsSettings()
    limits: LimitsSettings = LimitsSettings()
    alerts: AlertsSettings = AlertsSettings()
    routing: RoutingSettings = RoutingSettings()
    methods: MethodsSettings = MethodsSettings()
    cluster: ClusterSettings = ClusterSettings()
    serve: ServeSettings = ServeSettings()
