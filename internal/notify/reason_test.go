package notify

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/validation"
)

func TestReasonConstantsEqualTheirCatalogMessages(t *testing.T) {
	require.Equal(t, reasonChangeReverted, formatReason(validation.CodeDeliveryChangeReverted))
	require.Equal(t, reasonCancelledByOperator, formatReason(validation.CodeDeliveryCancelledByOperator))
}
