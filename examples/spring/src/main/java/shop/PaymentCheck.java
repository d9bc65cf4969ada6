package shop;

import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.stereotype.Component;

@Component
class PaymentCheck {
  private final Payments payments;

  PaymentCheck(Payments payments) {
    this.payments = payments;
  }

  /** Throwing rejects the message. The broker brings it back after each step, and then moves it to payment.cancel. */
  @RabbitListener(queues = "payment.check")
  void check(String order) {
    if (!payments.isPaid(order)) throw new IllegalStateException(order + " is not paid yet");
  }
}
