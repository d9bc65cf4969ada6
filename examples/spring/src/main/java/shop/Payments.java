package shop;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Component;

/** Stands in for the shop's database. */
@Component
class Payments {
  private final Set<String> paid = ConcurrentHashMap.newKeySet();

  void pay(String order) {
    paid.add(order);
  }

  boolean isPaid(String order) {
    return paid.contains(order);
  }
}
