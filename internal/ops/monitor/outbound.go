package monitor

import (
	"context"
)

const outboundDisabledReason = "this database is a copy, so mail and webhooks wait; " +
	"if it replaces the original, run: aftersave outbound enable"

// OutboundStatus reports whether mail and webhooks are sent.
type OutboundStatus struct {
	Enabled bool   `json:"enabled" doc:"False in a copy of the database, until POST /outbound/enable"`
	Reason  string `json:"reason,omitempty"`
}

func (m *Monitor) readOutboundStatus(ctx context.Context) (OutboundStatus, error) {
	enabled, err := m.db.IsOutboundEnabled(ctx)
	if err != nil {
		return OutboundStatus{}, err
	}
	if !enabled {
		return OutboundStatus{Reason: outboundDisabledReason}, nil
	}
	return OutboundStatus{Enabled: true}, nil
}

// logOutboundChange logs when this process first finds outbound requests disabled, and when they are enabled.
func (m *Monitor) logOutboundChange(ctx context.Context) error {
	status, err := m.readOutboundStatus(ctx)
	if err != nil {
		return err
	}
	switch {
	case !status.Enabled && !m.outboundDisabled:
		m.log.Warn(status.Reason)
	case status.Enabled && m.outboundDisabled:
		m.log.Info("mail and webhooks are enabled")
	}
	m.outboundDisabled = !status.Enabled
	return nil
}
